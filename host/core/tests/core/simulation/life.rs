//! One process of a simulated bot. Each step is done to it, and what that allows and promises is entered in the books.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use insula_core::{
    Activity, Core, Cursor, Deferred, Delivery, DrainFilter, Error, Gate, Host, PERSONA, Parts, Result, Settings,
    Timer, VirtualClock,
};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::disk::Disk;
use super::model::models;
use super::plugins::{Actor, aside};
use super::scenario::{Provider, Step, WORLDS, Who};
use super::stage::{Fate, SetTimer, Stage};
use crate::support::{OnePortrait, Overrides};

const GATE: &str = "asleep";

/// What the operator's configuration would keep from one process to the next.
pub struct Config {
    pub mounted: BTreeSet<Who>,
    pub provider: Provider,
}

pub struct Life<'a> {
    pub stage: &'a Arc<Stage>,
    pub config: &'a mut Config,
    pub core: Arc<Core>,
    pub actors: BTreeMap<Who, Arc<Actor>>,
}

impl<'a> Life<'a> {
    pub async fn open(
        stage: &'a Arc<Stage>,
        config: &'a mut Config,
        run: &str,
        clock: Arc<VirtualClock>,
        dead: CancellationToken,
    ) -> Result<Self, Error> {
        let persona = Actor::new(stage, PERSONA);
        let parts = Parts {
            name: "simulated".into(),
            run: run.into(),
            serials: Arc::default(),
            store: Arc::new(Disk { stage: stage.clone(), dead }),
            clock,
            memories: Arc::new(OnePortrait),
            prompts: Arc::new(Overrides::default()),
            pictures: Arc::new(crate::support::Darkroom::default()),
            settings: Settings::default(),
            models: models(stage, config.provider),
            persona: persona.clone(),
            persona_spec: persona.spec(),
            is_waking: false,
        };
        let core = Core::open(parts).await?;
        let mut life = Self { stage, config, core, actors: BTreeMap::from([(PERSONA, persona)]) };
        for who in life.config.mounted.clone() {
            life.mount(who).await?;
        }
        life.core.start().await;
        stage.books(|books| books.life.started = true);
        Ok(life)
    }

    /// Does what an operator would have to, and no more.
    pub async fn calm_down(&mut self) -> Result<(), Error> {
        let needs_operator = self.stage.books(|books| {
            (books.calm, books.life.refusing_until) = (true, 0);
            books.script.clear();
            books.needs_operator
        });
        if self.config.provider == Provider::Missing {
            self.perform(&Step::Switch(Provider::Wide)).await?;
        } else if needs_operator {
            let same = Step::Switch(self.config.provider);
            self.perform(&same).await?;
        }
        for who in WORLDS {
            if self.core.mount_status(who).is_none() {
                self.mount(who).await?;
            }
        }
        self.perform(&Step::Pause(false)).await?;
        self.perform(&Step::Ungate { deliver: true }).await
    }

    pub fn host(&self, who: Who) -> Result<Host> {
        self.actors.get(who).ok_or_else(|| Error::not_found("it is not mounted"))?.host()
    }

    pub async fn mount(&mut self, who: Who) -> Result<()> {
        let actor = Actor::new(self.stage, who);
        self.actors.insert(who, actor.clone());
        self.config.mounted.insert(who);
        self.core.remount_world(actor.clone(), actor.spec()).await
    }

    pub async fn perform(&mut self, step: &Step) -> Result<()> {
        let (stage, core) = (self.stage, self.core.clone());
        match *step {
            Step::Wait(ms) => sleep(Duration::from_millis(ms)).await,
            Step::Push(who, ref sorts, trigger) => stage.push(who, &self.host(who)?, sorts, trigger, false).await,
            Step::Candidate(who, ref sorts, trigger) => stage.push(who, &self.host(who)?, sorts, trigger, true).await,
            Step::Defer(who, trigger) => {
                self.host(who)?.push_deferred(Deferred { trigger, ..Deferred::default() }).await?
            }
            Step::Drain(who) => {
                stage.books(|books| books.life.settling = Some((Delivery::Drained, None)));
                let events = self.host(who)?.drain(DrainFilter::default(), None).await?;
                stage
                    .books(|books| books.promised.extend(events.iter().map(|event| (event.cursor, Delivery::Drained))));
            }
            Step::Withdraw(back) => {
                let (who, cursor) = self.recent(back)?;
                stage.books(|books| books.life.settling = Some((Delivery::Withdrawn, Some(cursor))));
                if self.host(who)?.withdraw(cursor).await? {
                    stage.books(|books| books.promised.insert(cursor, Delivery::Withdrawn));
                }
            }
            Step::Promote(back, trigger) => {
                let (who, cursor) = self.recent(back)?;
                self.host(who)?.promote(cursor, trigger).await?;
            }
            Step::SetTimer(who, delay) => self.set_timer(who, delay).await?,
            Step::CancelLastTimer => self.cancel_last_timer().await?,
            Step::Pause(paused) => core.set_paused(paused).await?,
            Step::Stop => {
                let delivering = core.activity() == Activity::Delivering;
                stage.books(|books| {
                    books.dealt_with.extend(&books.delivered);
                    books.life.stopped_in_delivery |= delivering;
                });
                core.stop().await?;
            }
            Step::Discard => {
                stage.books(|books| books.life.settling = Some((Delivery::Discarded, None)));
                core.discard_pending().await?;
            }
            Step::Gate(overflow_limit) => {
                self.host(PERSONA)?
                    .set_gate(Gate { id: GATE.into(), keyword: Some("7".into()), overflow_limit })
                    .await?;
            }
            Step::Ungate { deliver } => {
                if self.host(PERSONA)?.clear_gate(GATE, deliver).await? && !deliver {
                    stage.books(|books| books.muted = true);
                }
            }
            Step::Mount(who) => self.mount(who).await?,
            Step::Unmount(who) => {
                self.config.mounted.remove(who);
                stage.books(|books| {
                    let own = books.timers.iter_mut().filter(|timer| timer.who == who && timer.fate == Fate::Wakes);
                    own.for_each(|timer| timer.fate = Fate::Either);
                });
                core.unmount_world(who).await?;
            }
            Step::Show(who, true) => {
                core.set_visible(who, true).await?;
                stage.books(|books| books.may_be_hidden.remove(who));
            }
            Step::Show(who, false) => {
                stage.books(|books| books.may_be_hidden.insert(who));
                core.set_visible(who, false).await?;
            }
            Step::Fork => {
                let host = self.host(PERSONA)?;
                tokio::spawn(async move { host.fork(aside(None), None).await });
            }
            Step::Think(who) => {
                let (host, own) = (self.host(who)?, ["take".to_owned()]);
                tokio::spawn(async move { host.think("consider", &own, None, None).await });
            }
            Step::Switch(provider) => {
                self.config.provider = provider;
                core.set_models(models(stage, provider)).await;
            }
            Step::Handoff => {
                core.request_handoff().await;
            }
            Step::Clear => self.host(PERSONA)?.request_clear()?,
            Step::Script(ref replies) => stage.books(|books| books.script.extend(replies.iter().cloned())),
            Step::RefuseWrites(ms) => {
                let until = stage.now() + ms;
                stage.books(|books| books.life.refusing_until = until);
            }
            Step::Shutdown | Step::Kill => unreachable!("they end the life"),
        }
        Ok(())
    }

    fn recent(&self, back: usize) -> Result<(Who, Cursor)> {
        let found = self
            .stage
            .books(|books| books.made.iter().rev().filter_map(|made| Some((made.who, made.receipt?.cursor))).nth(back));
        found.ok_or_else(|| Error::not_found("too few events have been pushed"))
    }

    async fn set_timer(&self, who: Who, delay: i64) -> Result<()> {
        let (host, at) = (self.host(who)?, self.stage.now() + delay);
        let number = self.stage.books(|books| {
            books.timers.push(SetTimer { who, at, called: false, fate: Fate::Either });
            books.timers.len() - 1
        });
        host.set_timer(Timer { id: number.to_string(), at, payload: "null".into() }).await?;
        self.stage.books(|books| books.timers[number].fate = Fate::Wakes);
        Ok(())
    }

    async fn cancel_last_timer(&self) -> Result<()> {
        let stage = self.stage;
        let Some(number) = stage.books(|books| books.timers.len().checked_sub(1)) else { return Ok(()) };
        let host = self.host(stage.books(|books| books.timers[number].who))?;
        let before = stage.books(|books| std::mem::replace(&mut books.timers[number].fate, Fate::Either));
        let cancelled = host.cancel_timer(&number.to_string()).await;
        stage.books(|books| {
            let timer = &mut books.timers[number];
            timer.fate = match cancelled {
                Ok(true) if timer.called => Fate::Either,
                Ok(true) => Fate::Cancelled,
                _ => before,
            };
        });
        cancelled.map(drop)
    }
}
