//! Logs what strangers were refused, in one line a minute for each kind, so that they cannot fill the log.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

const QUIET: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Token,
    HookCredential,
    Site,
    Connection,
    Body,
    Accept,
}

impl Refusal {
    /// Its label in the metrics, and its words in the log.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Token => ("token", "a wrong token was refused"),
            Self::HookCredential => ("hook_credential", "a hook with a missing or wrong credential was refused"),
            Self::Site => ("site", "a request under another name or from another site was refused"),
            Self::Connection => ("connection", "a connection with no credential was closed to make room"),
            Self::Body => ("body", "an unverified request body was dropped to make room"),
            Self::Accept => ("accept", "a connection could not be accepted"),
        }
    }
}

#[derive(Default)]
struct Tally {
    total: u64,
    /// Set while the log keeps quiet about this kind: how many it has not told of, and the last of them.
    untold: Option<(u64, String)>,
}

#[derive(Clone, Default)]
pub struct Refusals(Arc<Mutex<BTreeMap<Refusal, Tally>>>);

impl Refusals {
    /// `detail` must hold no text of the stranger's own.
    pub fn note(&self, kind: Refusal, detail: String) {
        let mut tallies = self.0.lock();
        let tally = tallies.entry(kind).or_default();
        tally.total += 1;
        if let Some((count, last)) = &mut tally.untold {
            *count += 1;
            *last = detail;
            return;
        }
        tally.untold = Some(Default::default());
        drop(tallies);
        tracing::warn!("{}: {detail}", kind.names().1);
        tokio::spawn(self.clone().sum_up(kind));
    }

    async fn sum_up(self, kind: Refusal) {
        loop {
            tokio::time::sleep(QUIET).await;
            let Some((count, last)) = self.take_untold(kind) else { return };
            tracing::warn!("{}, {count} more times in a minute; the last: {last}", kind.names().1);
        }
    }

    /// With none, the quiet ends.
    fn take_untold(&self, kind: Refusal) -> Option<(u64, String)> {
        let mut tallies = self.0.lock();
        let tally = tallies.get_mut(&kind)?;
        let untold = tally.untold.take().filter(|(count, _)| *count > 0)?;
        tally.untold = Some(Default::default());
        Some(untold)
    }

    pub fn totals(&self) -> Vec<(&'static str, u64)> {
        self.0.lock().iter().map(|(kind, tally)| (kind.names().0, tally.total)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_quiet_lasts_while_refusals_go_on() {
        let refusals = Refusals::default();
        let untold = || refusals.0.lock()[&Refusal::Token].untold.clone();
        ["first", "second", "third"].into_iter().for_each(|who| refusals.note(Refusal::Token, who.into()));
        assert_eq!(untold(), Some((2, "third".into())));
        tokio::time::sleep(QUIET * 3 / 2).await;
        assert_eq!(untold(), Some((0, String::new())));
        tokio::time::sleep(QUIET).await;
        assert_eq!((untold(), refusals.totals()), (None, vec![("token", 3)]));
    }
}
