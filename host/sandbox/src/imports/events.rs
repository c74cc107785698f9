//! Pushing events, reading them back, and asking the Persona about them.

use insula_core::{Candidate, Deferred, DrainFilter, EventFilter, Receipt};
use wasmtime::component::Accessor;

use super::basics::changes;
use super::serving::{Imports, Reply, host_of_call, loan, private_host};
use super::state::State;
use crate::bindings::host::{attachments, cognition, events, history};
use crate::bindings::wit;
use crate::convert::{all, json_object, try_all};

impl From<Receipt> for events::Receipt {
    fn from(Receipt { cursor, duplicate }: Receipt) -> Self {
        Self { cursor, duplicate }
    }
}

impl From<history::Filter> for EventFilter {
    fn from(filter: history::Filter) -> Self {
        let history::Filter { from_cursor, to_cursor, from_time, to_time, sender, source, origin, kind, keep } = filter;
        Self {
            from_cursor,
            to_cursor,
            from_ts: from_time,
            to_ts: to_time,
            sender,
            source,
            origin: origin.map(Into::into),
            kind,
            from_start: keep == history::End::Oldest,
            newest_hits: keep == history::End::Newest,
            ..Self::default()
        }
    }
}

impl events::Host for State {}

impl<T> events::HostWithStore<T> for Imports {
    async fn push(
        store: &Accessor<T, Self>,
        new: Vec<wit::NewEvent>,
        writes: Vec<wit::StateWrite>,
    ) -> Reply<Vec<events::Receipt>> {
        let _loan = loan(store, (&new, &writes))?;
        Ok(all(host_of_call(store, None)?.push(try_all(new)?, changes(writes)).await?))
    }

    async fn push_deferred(store: &Accessor<T, Self>, event: events::Deferred) -> Reply<()> {
        let events::Deferred { key, payload, origin, trigger } = event;
        Ok(host_of_call(store, None)?
            .push_deferred(Deferred { key, payload, origin: origin.into(), trigger: trigger.map(Into::into) })
            .await?)
    }

    async fn push_candidate(
        store: &Accessor<T, Self>,
        candidate: events::Candidate,
        writes: Vec<wit::StateWrite>,
    ) -> Reply<Vec<events::Receipt>> {
        let _loan = loan(store, (&candidate, &writes))?;
        let events::Candidate { projector, sources, value, gate_text, origin, trigger } = candidate;
        let (sources, origin, trigger) = (try_all(sources)?, origin.into(), trigger.map(Into::into));
        let candidate = Candidate { projector, sources, value, gate_text, origin, trigger };
        Ok(all(host_of_call(store, None)?.push_candidate(candidate, changes(writes)).await?))
    }

    async fn drain(
        store: &Accessor<T, Self>,
        filter: events::DrainFilter,
        within: Option<u64>,
    ) -> Reply<Vec<wit::Event>> {
        let _loan = loan(store, &filter)?;
        let meta = filter.meta.map(|meta| json_object("the filter's meta", &meta)).transpose()?.unwrap_or_default();
        Ok(all(private_host(store, within)?
            .drain(DrainFilter { kinds: filter.kinds, senders: filter.senders, meta }, within)
            .await?))
    }

    async fn withdraw(store: &Accessor<T, Self>, cursor: u64) -> Reply<bool> {
        Ok(host_of_call(store, None)?.withdraw(cursor).await?)
    }

    async fn promote(store: &Accessor<T, Self>, cursor: u64, trigger: wit::Trigger) -> Reply<bool> {
        Ok(host_of_call(store, None)?.promote(cursor, trigger.into()).await?)
    }
}

impl history::Host for State {}

impl<T> history::HostWithStore<T> for Imports {
    async fn get(store: &Accessor<T, Self>, cursor: u64) -> Reply<Option<wit::Event>> {
        Ok(private_host(store, None)?.history()?.get(cursor).await?.map(Into::into))
    }

    async fn latest(store: &Accessor<T, Self>) -> Reply<u64> {
        Ok(private_host(store, None)?.history()?.latest().await?)
    }

    async fn range(store: &Accessor<T, Self>, filter: history::Filter, limit: u32) -> Reply<Vec<wit::Event>> {
        let _loan = loan(store, &filter)?;
        Ok(all(private_host(store, None)?.history()?.range(filter.into(), limit as usize).await?))
    }

    async fn around(store: &Accessor<T, Self>, cursor: u64, before: u32, after: u32) -> Reply<Vec<wit::Event>> {
        Ok(all(private_host(store, None)?.history()?.around(cursor, before as usize, after as usize).await?))
    }

    async fn grep(
        store: &Accessor<T, Self>,
        keyword: String,
        filter: history::Filter,
        context: u32,
        limit: u32,
    ) -> Reply<Vec<history::Hit>> {
        let _loan = loan(store, (&keyword, &filter))?;
        let mut hits = private_host(store, None)?
            .history()?
            .grep(&keyword, filter.into(), context as usize, limit as usize)
            .await?;
        hits.sort_by_key(|hit| hit.cursor);
        Ok(hits.into_iter().map(|hit| history::Hit { cursor: hit.cursor, events: all(hit.events) }).collect())
    }
}

impl attachments::Host for State {}

impl<T> attachments::HostWithStore<T> for Imports {
    async fn read(store: &Accessor<T, Self>, handle: String) -> Reply<wit::Blob> {
        let _loan = loan(store, &handle)?;
        Ok(private_host(store, None)?.attachment(&handle).await?.into())
    }
}

impl cognition::Host for State {}

impl<T> cognition::HostWithStore<T> for Imports {
    async fn think(store: &Accessor<T, Self>, request: cognition::Request, within: Option<u64>) -> Reply<String> {
        let _loan = loan(store, &request)?;
        Ok(private_host(store, within)?.think(&request.brief, &request.tools, request.rounds, within).await?)
    }
}
