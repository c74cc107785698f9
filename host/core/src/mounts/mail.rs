//! Each mount's queue of notices and output, so that neither the bus nor the stream ever waits for a plugin.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::Mount;
use crate::bot::Core;
use crate::error::{Error, Result};
use crate::event::PERSONA;
use crate::observers::{Observation, Step};
use crate::plugin::{Moment, Notice, Output, Persona};

/// When a plugin is this far behind, further mail to it is dropped and that is logged.
pub(super) const QUEUE: usize = 4096;

pub(super) enum Mail {
    Notice(Notice),
    Moment(Moment),
    Output(Output),
    /// With a way back for the text that it adds, if that is wanted.
    Observation(Arc<(Step, Observation)>, Option<oneshot::Sender<String>>),
    /// Answered when all mail before it has been handed over.
    Marker(oneshot::Sender<()>),
}

pub(super) async fn carry(persona: Arc<dyn Persona>, mount: Arc<Mount>, mut queue: mpsc::Receiver<Mail>) {
    let mut letters = Vec::new();
    while mount.lease.ended.run_until_cancelled(queue.recv_many(&mut letters, QUEUE)).await.is_some() {
        let mut letters = letters.drain(..).peekable();
        while let Some(letter) = letters.next() {
            mount.settled().await;
            let handed = match letter {
                Mail::Notice(notice) => mount.hook(mount.plugin.notify(notice)).await,
                Mail::Moment(moment) => mount.hook(persona.on_moment(moment)).await,
                Mail::Observation(seen, reply) => {
                    let (step, observation) = Arc::unwrap_or_clone(seen);
                    mount.hook(mount.plugin.observe(step, observation)).await.map(|text| match (text, reply) {
                        (Some(text), Some(reply)) => drop(reply.send(text)),
                        (Some(_), None) if !mount.lease.grants().prompt => {
                            mount.lease.deny("adding text to the prompt needs the `prompt` grant");
                        }
                        _ => {}
                    })
                }
                Mail::Marker(reached) => {
                    let _given_up = reached.send(());
                    continue;
                }
                Mail::Output(first) => {
                    let mut steps = vec![first];
                    while let Some(Mail::Output(step)) = letters.next_if(|letter| matches!(letter, Mail::Output(_))) {
                        steps.push(step);
                    }
                    mount.hook(mount.plugin.tap(steps)).await
                }
            };
            mount.shrug("a notice", handed);
        }
    }
}

impl Mount {
    /// A hook that fails is logged, and the work goes on without its answer.
    pub fn shrug<T>(&self, hook: &str, answer: Result<T>) -> Option<T> {
        let log = |why: Error| {
            if !self.lease.ended.is_cancelled() {
                tracing::warn!(mount = &*self.lease.id, "{hook} failed: {why}");
            }
        };
        answer.map_err(log).ok()
    }

    pub fn send_output(&self, step: Output) {
        self.post(Mail::Output(step));
    }

    pub fn send_observation(&self, seen: Arc<(Step, Observation)>) {
        self.post(Mail::Observation(seen, None));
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

    fn post(&self, mail: Mail) {
        if self.mail.try_send(mail).is_ok() && self.mail.capacity() == 0 {
            tracing::warn!(mount = &*self.lease.id, "it is {QUEUE} notices behind; further ones are dropped");
        }
    }
}

impl Core {
    pub(crate) fn tell(&self, id: &str, notice: Notice) {
        if let Ok(mount) = self.mount(id) {
            mount.post(Mail::Notice(notice));
        }
    }

    pub(crate) fn tell_persona(&self, moment: Moment) {
        // Also while it is still starting: its mail is carried once it is ready.
        let persona = self.mounts.lock().taken.get(PERSONA).cloned();
        if let Some(persona) = persona {
            persona.post(Mail::Moment(moment));
        }
    }

    /// Awaits one of the Persona's hooks.
    pub(crate) async fn ask_persona<T>(&self, hook: &str, call: impl Future<Output = Result<T>>) -> Option<T> {
        let persona = self.mount(PERSONA).ok()?;
        persona.shrug(hook, persona.hook(call).await)
    }
}
