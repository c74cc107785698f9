//! Watches one running program: its memory, processes and disks, and what it writes that the user would run later.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use insula_core::Error;
use parking_lot::Mutex;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::census::Family;
use super::disks::Disks;
use super::guard::{Guard, Held, Writer};
use crate::process::child::{Exit, Warden};
use crate::process::launch::Launch;
use crate::terms::Terms;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A pause is this many times as long as counting took.
const RESTS: u32 = 50;
/// For processes that were killed to be gone.
const DYING: Duration = Duration::from_secs(5);
const FILES_IN_A_QUESTION: usize = 200;

/// The part that blocks.
struct Watched {
    terms: Arc<Terms>,
    writer: Arc<Writer>,
    disks: Disks,
    guards: Vec<Arc<Guard>>,
    /// Here, so that none is forgotten when the program is stopped during a look.
    held: Mutex<Vec<Held>>,
}

pub struct Watch {
    watched: Arc<Watched>,
    details: Value,
    call: Option<u64>,
    is_in_bubblewrap: bool,
    pause: Duration,
    remarks: Vec<String>,
}

impl Watched {
    fn family(&self) -> Family {
        Family::of(self.writer.leader().as_slice())
    }

    fn check_limits(&self) -> Result<(), String> {
        let (family, limits) = (self.family(), &self.terms.environment.limits);
        if family.threads() > limits.program_processes {
            return Err(format!(
                "it had over {} processes and threads (`program_processes`)",
                limits.program_processes
            ));
        }
        if family.holds_more_than(limits.program_memory_bytes) {
            return Err(format!(
                "it held over {} MiB of memory (`program_memory_mib`)",
                limits.program_memory_bytes >> 20
            ));
        }
        self.disks.check(&family)
    }

    /// A program that has something set aside is left stopped.
    fn review(&self, has_ended: bool) -> Result<(), String> {
        let (mut held, mut faults) = (self.held.lock(), Vec::new());
        for guard in &self.guards {
            if has_ended || guard.suspects(&self.writer) {
                if !has_ended {
                    self.family().signal(Signal::STOP);
                }
                faults.extend(guard.set_aside(&mut held).err());
                if !has_ended && held.is_empty() {
                    self.family().signal(Signal::CONT);
                }
            }
        }
        faults.pop().map_or(Ok(()), |why| Err(why.to_string()))
    }

    /// What is left of it is killed first, so that nothing is written after the last look.
    fn review_at_its_end(&self) -> Result<(), String> {
        let began = Instant::now();
        while let Some(left) = Some(self.family()).filter(|family| !family.has_ended() && began.elapsed() < DYING) {
            left.signal(Signal::KILL);
            std::thread::sleep(Duration::from_millis(2));
        }
        let outcome = self.review(true);
        self.release();
        outcome
    }

    fn release(&self) {
        self.guards.iter().for_each(|guard| guard.release(&self.writer));
    }

    async fn blocking(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<(), String> + Send + 'static,
    ) -> Result<(), String> {
        let own = self.clone();
        tokio::task::spawn_blocking(move || work(&own)).await.map_err(|why| why.to_string())?
    }

    async fn exceeds_a_limit(self: &Arc<Self>) -> String {
        loop {
            sleep(LONGEST_PAUSE).await;
            if let Err(why) = self.blocking(Self::check_limits).await {
                return why;
            }
        }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if self.writer.leader().is_none() {
            self.release();
        }
    }
}

impl Watch {
    pub(super) fn begin(
        launch: &Launch,
        disks: Disks,
        guards: Vec<Arc<Guard>>,
        is_in_bubblewrap: bool,
    ) -> io::Result<Self> {
        let writer = Arc::new(Writer::new(launch.call.is_some()));
        guards.iter().try_for_each(|guard| guard.admit(&writer, &records(&launch.terms)))?;
        Ok(Self {
            watched: Arc::new(Watched { terms: launch.terms.clone(), writer, disks, guards, held: Mutex::default() }),
            details: launch.details.clone(),
            call: launch.call,
            is_in_bubblewrap,
            pause: SHORTEST_PAUSE,
            remarks: Vec::new(),
        })
    }

    /// For the operator's list of denials, and for whoever started the program.
    fn report(&mut self, remark: String) {
        let _listed = self.watched.terms.deny(remark.clone());
        self.remarks.push(remark);
    }

    async fn ask(&self) -> insula_core::Result<()> {
        let files: Vec<Value> = {
            let held = self.watched.held.lock();
            insula_core::limits::at_most("such files at once", held.len(), FILES_IN_A_QUESTION)?;
            held.iter().map(|held| json!({ "path": held.path().to_string_lossy(), "text": held.text() })).collect()
        };
        let mut details = self.details.clone();
        details["files"] = files.into();
        let program = self.details["program"].as_str().unwrap_or_default();
        self.watched.terms.host()?.approve_process(program, details.to_string(), self.call).await
    }

    /// Gives whether all that was held is in its place again.
    async fn follow(&mut self, answer: insula_core::Result<()>) -> bool {
        let held = std::mem::take(&mut *self.watched.held.lock());
        let outcome = match answer {
            Ok(()) => {
                let put_back = move |held: &Held| held.put_back().map_err(|why| why.to_string());
                self.watched.blocking(move |_| held.iter().try_for_each(put_back)).await
            }
            Err(why) => {
                let kept: Vec<_> = held.iter().take(10).map(|held| held.aside().display().to_string()).collect();
                Err(format!(
                    "a change to what the operator may later run unconfined was undone ({why}); it is kept as {}",
                    kept.join(", ")
                ))
            }
        };
        outcome.map_err(|why| self.report(why)).is_ok()
    }

    async fn look_once(&mut self) -> Result<Duration, String> {
        let began = Instant::now();
        self.watched.blocking(Watched::check_limits).await?;
        self.pause = (began.elapsed() * RESTS).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.watched.blocking(|watched| watched.review(false)).await?;
        if self.watched.held.lock().is_empty() {
            return Ok(Duration::ZERO);
        }
        let answer = tokio::select! {
            answer = self.ask() => answer,
            why = self.watched.exceeds_a_limit() => return Err(why),
        };
        if !self.follow(answer).await {
            return Err("it made that change".into());
        }
        let go_on = |watched: &Watched| {
            watched.family().signal(Signal::CONT);
            Ok(())
        };
        self.watched.blocking(go_on).await.map(|()| began.elapsed())
    }
}

#[async_trait]
impl Warden for Watch {
    fn started(&mut self, process: u32) {
        self.watched.writer.started(process);
    }

    fn pause(&self) -> Duration {
        self.pause
    }

    async fn look(&mut self) -> Option<Duration> {
        let looked = self.look_once().await;
        looked.map_err(|why| self.report(format!("the program was ended: {why}"))).ok()
    }

    async fn ask_to_end(&mut self, grace: Duration) {
        // Bubblewrap is held still: it would end with the first process, and take those that still tidy up with it.
        let bubblewrap = self.watched.writer.leader().filter(|_| self.is_in_bubblewrap);
        let ask = move |watched: &Watched| {
            let (outer, program) = watched.family().split_off(bubblewrap);
            outer.signal_each(Signal::STOP);
            program.signal_each(Signal::TERM);
            let began = Instant::now();
            while !watched.family().split_off(bubblewrap).1.has_ended() && began.elapsed() < grace {
                std::thread::sleep(grace / 50);
            }
            Ok(())
        };
        let _killed_either_way = self.watched.blocking(ask).await;
    }

    async fn settle(&mut self, exit: Exit) -> (Exit, Vec<String>) {
        if let Err(why) = self.watched.blocking(Watched::review_at_its_end).await {
            self.report(why);
        }
        let is_held = !self.watched.held.lock().is_empty();
        if is_held {
            let is_stopped = matches!(exit, Exit::Stopped);
            let answer = if is_stopped { Err(Error::cancelled("the program was stopped")) } else { self.ask().await };
            self.follow(answer).await;
        }
        let exit = match exit {
            Exit::Code(0) if !self.remarks.is_empty() => Exit::Code(1),
            // Bubblewrap tells of a signal as a shell does.
            Exit::Code(code @ 129..=159) if self.is_in_bubblewrap => Exit::Signal(code - 128),
            exit => exit,
        };
        (exit, std::mem::take(&mut self.remarks))
    }
}

/// Beside the programs' home, and so out of their sight.
pub(super) fn records(terms: &Terms) -> PathBuf {
    terms.environment.private_folder.with_extension("programs").join("guarded")
}
