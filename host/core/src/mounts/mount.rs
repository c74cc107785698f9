//! The way to one mounted plugin: calls under its deadlines, and a queue of mail that nobody has to wait for.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::terms::Terms;
use crate::ports::{Persona, Plugin};
use crate::types::{Error, Moment, Notice, Observation, Output, Result, Step, StopReport, limits, past_deadline};

/// When a plugin is this far behind, further mail to it is dropped and that is logged.
pub(crate) const MAIL_QUEUE: usize = 4096;

pub(crate) enum Mail {
    Notice(Notice),
    Moment(Moment),
    Output(Output),
    /// With a way back for the text that it adds, if that is wanted.
    Observation(Arc<(Step, Observation)>, Option<oneshot::Sender<String>>),
    /// Answered when all mail before it has been handed over.
    Marker(oneshot::Sender<()>),
}

pub(crate) enum Occupant {
    World(Arc<dyn Plugin>),
    Persona(Arc<dyn Persona>),
}

pub(crate) struct Mount {
    pub terms: Arc<Terms>,
    pub plugin: Arc<dyn Plugin>,
    persona: Option<Arc<dyn Persona>>,
    mail: mpsc::Sender<Mail>,
}

impl Mount {
    pub fn new(terms: Terms, occupant: Occupant) -> (Arc<Self>, mpsc::Receiver<Mail>) {
        let (plugin, persona): (Arc<dyn Plugin>, _) = match occupant {
            Occupant::World(world) => (world, None),
            Occupant::Persona(persona) => (persona.clone(), Some(persona)),
        };
        let (mail, queue) = mpsc::channel(MAIL_QUEUE);
        (Arc::new(Self { terms: Arc::new(terms), plugin, persona, mail }), queue)
    }

    /// The hooks that only a Persona has.
    pub fn persona(&self) -> Result<Arc<dyn Persona>> {
        self.persona.clone().ok_or_else(|| Error::invalid("only the Persona may do that"))
    }

    pub async fn hook<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.starting_now(self.terms.spec.hook_deadline, call).await
    }

    /// Waits out a change of the plugin's code.
    pub async fn settled(&self) {
        self.terms.ended.run_until_cancelled(self.plugin.settled()).await;
    }

    /// For calls whose failure would lose something, so that an upgrade does not use up their time.
    pub async fn within<T>(&self, allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.settled().await;
        self.starting_now(allowed, call).await
    }

    async fn starting_now<T>(&self, allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        timeout(allowed, self.while_mounted(call)).await.unwrap_or_else(|_| Err(past_deadline(allowed)))
    }

    pub async fn while_mounted<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let gone = || Err(Error::crashed(format!("`{}` was unmounted", self.terms.id)));
        self.terms.ended.run_until_cancelled(call).await.unwrap_or_else(gone)
    }

    pub async fn stop(&self) -> StopReport {
        match self.starting_now(limits::STOP, self.plugin.stop()).await {
            Ok(checks) => StopReport { id: self.terms.id.to_string(), failure: None, checks },
            Err(why) => StopReport::failed(&self.terms.id, why),
        }
    }

    /// A hook that fails is logged, and the work goes on without its answer.
    pub fn shrug<T>(&self, hook: &str, answer: Result<T>) -> Option<T> {
        let log = |why: Error| {
            if !self.terms.ended.is_cancelled() {
                tracing::warn!(mount = &*self.terms.id, "{hook} failed: {why}");
            }
        };
        answer.map_err(log).ok()
    }

    /// Waits for the text that the observer adds, for as long as a hook may take.
    pub async fn ask_observer(&self, seen: Arc<(Step, Observation)>) -> Option<String> {
        let (reply, text) = oneshot::channel();
        self.post(Mail::Observation(seen, Some(reply)));
        self.hook(async { Ok(text.await.ok()) }).await.ok()?
    }

    /// Gives the plugin a notice after its earlier mail, and waits for it for as long as a hook may take.
    pub async fn notify_and_wait(&self, notice: Notice) {
        let (marker, reached) = oneshot::channel();
        self.post(Mail::Notice(notice));
        self.post(Mail::Marker(marker));
        let _logged_by_the_carrier = self.hook(async { Ok(reached.await) }).await;
    }

    pub fn post(&self, mail: Mail) {
        if self.mail.try_send(mail).is_ok() && self.mail.capacity() == 0 {
            tracing::warn!(mount = &*self.terms.id, "it is {MAIL_QUEUE} notices behind; further ones are dropped");
        }
    }
}
