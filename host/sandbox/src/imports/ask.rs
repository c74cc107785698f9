//! Questions to the operator.

use wasmtime::component::Accessor;

use super::{Imports, Reply, State, host, loan};
use crate::bindings::host::ask;
use crate::observer::new_question;

impl ask::Host for State {}

impl<T> ask::HostWithStore<T> for Imports {
    async fn wait(store: &Accessor<T, Self>, question: ask::Question, within: Option<u64>) -> Reply<ask::Answer> {
        let _loan = loan(store, (&question.text, &question.options))?;
        Ok(host(store)?.ask(new_question(question), within).await?.into())
    }

    async fn post(store: &Accessor<T, Self>, question: ask::Question) -> Reply<String> {
        let _loan = loan(store, (&question.text, &question.options))?;
        Ok(host(store)?.post_question(new_question(question)).await?)
    }
}
