//! What every plugin has: a log, a clock, its mount, cancellation, state, timers, and facts about the model.

use std::time::Duration;

use chrono::{Datelike, NaiveDate, Offset, Timelike};
use chrono_tz::Tz;
use insula_core::{Clock, Ending, Error, SystemClock, instant_of, zoned};
use wasmtime::component::{Access, Accessor};

use super::serving::{Imports, Reply, call_of_task, host_of_call, loan, own_host, private_host, span_of_import};
use super::state::State;
use crate::bindings::host::{calls, clock, log, model, mount, state, timers};
use crate::bindings::wit;
use crate::convert::{all, pairs};

pub(super) fn changes(writes: Vec<wit::StateWrite>) -> Vec<(String, Option<Vec<u8>>)> {
    writes.into_iter().map(|write| (write.key, write.value)).collect()
}

fn zone(state: &State) -> Tz {
    state.host().and_then(|host| host.zone()).unwrap_or(Tz::UTC)
}

impl log::Host for State {}

impl<T> log::HostWithStore<T> for Imports {
    fn write(mut store: Access<T, Self>, level: log::Level, message: String) {
        let _in_its_call = span_of_import(&mut store).entered();
        let state = store.get();
        state.log.write(level, message);
    }
}

impl clock::Host for State {
    fn now(&mut self) -> i64 {
        self.host().and_then(|host| host.now()).unwrap_or_else(|_| SystemClock.now())
    }

    fn time_zone(&mut self) -> String {
        zone(self).name().into()
    }

    fn to_local(&mut self, time: i64) -> Reply<clock::ZonedTime> {
        let read = zoned(time, zone(self));
        if read.timestamp_millis() != time {
            return Err(Error::invalid("the time is outside the years 1 to 9999").into());
        }
        let [month, day, hour, minute, second] =
            [read.month(), read.day(), read.hour(), read.minute(), read.second()].map(|part| part as u8);
        Ok(clock::ZonedTime {
            local: clock::LocalTime { year: read.year(), month, day, hour, minute, second },
            weekday: read.weekday().number_from_monday() as u8,
            offset_seconds: read.offset().fix().local_minus_utc(),
        })
    }

    fn from_local(&mut self, time: clock::LocalTime) -> Reply<i64> {
        let date = NaiveDate::from_ymd_opt(time.year, time.month.into(), time.day.into())
            .filter(|_| (1..=9999).contains(&time.year));
        let local = date.and_then(|date| date.and_hms_opt(time.hour.into(), time.minute.into(), time.second.into()));
        Ok(instant_of(local.ok_or_else(|| Error::invalid("there is no such date or time of day"))?, zone(self)))
    }
}

impl<T> clock::HostWithStore<T> for Imports {
    async fn sleep(_: &Accessor<T, Self>, ms: u64) {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }
}

impl mount::Host for State {
    fn id(&mut self) -> String {
        self.terms.host.as_ref().map_or(&self.terms.manifest.id, |host| &host.spec().id).clone()
    }

    fn bot(&mut self) -> String {
        self.host().and_then(|host| host.bot()).unwrap_or_default()
    }

    fn tool_prefix(&mut self) -> String {
        self.terms.host.as_ref().map(|host| host.spec().tool_prefix.clone()).unwrap_or_default()
    }

    fn settings(&mut self) -> String {
        self.terms.settings.lock().to_string()
    }

    fn description_changed(&mut self) {
        self.terms.host.iter().for_each(|host| host.description_changed());
    }

    fn page_changed(&mut self) {
        self.terms.host.iter().for_each(|host| host.page_changed());
    }
}

impl<T> mount::HostWithStore<T> for Imports {
    async fn render_prompt(store: &Accessor<T, Self>, key: String, variables: Vec<wit::Pair>) -> Reply<String> {
        let _loan = loan(store, (&key, &variables))?;
        Ok(own_host(store)?.render_prompt(&key, &pairs(variables)).await?)
    }
}

impl calls::Host for State {
    fn has_ended(&mut self, call: u64) -> bool {
        self.terms.host.as_ref().and_then(|host| host.call(call)).is_none_or(|call| call.has_ended())
    }

    fn act_for(&mut self, call: Option<u64>) {
        self.served.act_for(call);
    }
}

impl<T> calls::HostWithStore<T> for Imports {
    fn current(mut store: Access<T, Self>) -> Option<u64> {
        call_of_task(&mut store).map(|call| call.handle.id())
    }

    async fn ended(store: &Accessor<T, Self>, call: u64) -> calls::Ending {
        // Core forgets a call once it has ended, and a plugin that asks that late is no longer waited for.
        let Some(call) = own_host(store).ok().and_then(|host| host.call(call)) else { return calls::Ending::Cancelled };
        match call.ended().await {
            Ending::Finished => calls::Ending::Finished,
            Ending::Cancelled => calls::Ending::Cancelled,
        }
    }
}

impl state::Host for State {}

impl<T> state::HostWithStore<T> for Imports {
    async fn get(store: &Accessor<T, Self>, key: String) -> Reply<Option<Vec<u8>>> {
        let _loan = loan(store, &key)?;
        Ok(own_host(store)?.get(&key).await?)
    }

    async fn keys(store: &Accessor<T, Self>, prefix: String) -> Reply<Vec<String>> {
        let _loan = loan(store, &prefix)?;
        Ok(own_host(store)?.keys(&prefix).await?)
    }

    async fn write(store: &Accessor<T, Self>, writes: Vec<wit::StateWrite>) -> Reply<()> {
        let _loan = loan(store, &writes)?;
        Ok(own_host(store)?.write(changes(writes)).await?)
    }
}

impl timers::Host for State {}

impl<T> timers::HostWithStore<T> for Imports {
    async fn set(store: &Accessor<T, Self>, timer: wit::Timer) -> Reply<()> {
        let _loan = loan(store, &timer)?;
        Ok(private_host(store, None)?.set_timer(timer.into()).await?)
    }

    async fn cancel(store: &Accessor<T, Self>, id: String) -> Reply<bool> {
        let _loan = loan(store, &id)?;
        Ok(private_host(store, None)?.cancel_timer(&id).await?)
    }

    async fn all(store: &Accessor<T, Self>) -> Reply<Vec<wit::Timer>> {
        Ok(all(private_host(store, None)?.timers()?))
    }

    async fn clear(store: &Accessor<T, Self>) -> Reply<u32> {
        Ok(private_host(store, None)?.clear_timers().await? as u32)
    }
}

impl model::Host for State {
    fn facts(&mut self) -> Option<model::ModelFacts> {
        let facts = self.terms.host.as_ref()?.model_facts()?;
        Some(model::ModelFacts { name: facts.maker.model, accepts: facts.accepts, window: facts.window })
    }

    fn estimate_tokens(&mut self, text: String) -> u64 {
        insula_core::estimate_text(&text)
    }

    fn recent_failures(&mut self, within_ms: u64) -> u32 {
        self.terms.host.as_ref().map_or(0, |host| host.recent_failures(within_ms) as u32)
    }
}

impl<T> model::HostWithStore<T> for Imports {
    async fn report_usage(store: &Accessor<T, Self>, report: model::UsageReport) -> Reply<()> {
        let cost = report.cost.map(|cost| (cost.currency, cost.amount));
        Ok(host_of_call(store, None)?.report_usage(report.model, report.label, report.usage.into(), cost).await?)
    }
}
