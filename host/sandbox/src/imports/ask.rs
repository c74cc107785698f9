//! Questions to the operator.

use std::time::Duration;

use insula_core::NewQuestion;
use wasmtime::component::Accessor;

use super::serving::{Imports, Reply, loan, private_host};
use super::state::State;
use crate::bindings::host::ask;

fn new_question(question: ask::Question) -> NewQuestion {
    let timeout = question.timeout_ms.map(Duration::from_millis);
    NewQuestion { text: question.text, options: question.options, timeout }
}

impl ask::Host for State {}

impl<T> ask::HostWithStore<T> for Imports {
    async fn wait(store: &Accessor<T, Self>, question: ask::Question, within: Option<u64>) -> Reply<ask::Answer> {
        let _loan = loan(store, (&question.text, &question.options))?;
        Ok(private_host(store, within)?.ask(new_question(question), within).await?.into())
    }

    async fn post(store: &Accessor<T, Self>, question: ask::Question) -> Reply<String> {
        let _loan = loan(store, (&question.text, &question.options))?;
        Ok(private_host(store, None)?.post_question(new_question(question)).await?)
    }
}
