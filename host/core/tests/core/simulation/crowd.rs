//! The owner and some guests write canaries to a model that tries every way to another's, while conversations and the
//! whole bot sleep, crash and are forgotten.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::timeout;

use super::stage::Counts;
use crate::support::*;

const PEOPLE: [&str; 5] = [BOSS, "ann", "ben", "cat", "dan"];
const STEPS: usize = 30;
pub const PATHS: [&str; 7] =
    ["crashes", "sleeps of the bot", "wakings of guests", "forgotten", "own finds", "reminders", "refused rooms"];

/// Whose words a text holds, each with the number of times that they had been forgotten by then.
fn authors(text: &str) -> BTreeSet<String> {
    text.split("canary-").skip(1).filter_map(|rest| Some(rest.split_once('.')?.0.to_owned())).collect()
}

struct Written {
    who: &'static str,
    text: String,
    cursor: Cursor,
}

struct Crowd {
    rig: Rig,
    rooms: Arc<Puppet>,
    rng: Rng,
    /// Of every attachment, for the model to try.
    handles: Arc<Mutex<String>>,
    written: Vec<Written>,
    times_forgotten: [u32; PEOPLE.len()],
    counts: Counts,
}

/// Each call carries one of the request's own canaries to wherever the tool keeps or sends it.
fn respond(asked: &Asked, rng: &mut Rng, handles: &str) -> Reply {
    let own = authors(&asked.whole_text()).pop_first().map(|author| format!("canary-{author}.echo{}", rng.u16(..)));
    let arguments = json!({ "text": own, "handles": handles }).to_string();
    let response = reply().waits(f64::from(rng.u8(..30)) / 10.0);
    match rng.u8(..16) {
        0 | 1 => response.calls_with("pry", &arguments),
        2 | 3 => response.calls_with("recall", &arguments),
        4 => response.calls_with("remind", &arguments).calls("end_turn"),
        5 => response.calls("ponder"),
        6 if asked.is_a_guests() => response.sends(PEOPLE[rng.usize(..PEOPLE.len())], &own.unwrap_or_default()),
        6 => response.sends(PEOPLE[rng.usize(..PEOPLE.len())], "news for all"),
        7 => response.calls_with("message_owner", r#"{"text": "hello"}"#),
        8 => response.breaks(),
        9 => response.calls("end_turn"),
        _ => response.says("ok"),
    }
}

impl Crowd {
    async fn gather(seed: u64) -> Self {
        let ((rig, rooms), mut rng) = (Rig::with_rooms().await, Rng::with_seed(seed));
        rig.mount_spy().await;
        rig.persona.offers(tool("recall")).does(|host, call| async move {
            let known = String::from_utf8(host.get("last").await?.unwrap_or_default()).unwrap();
            host.write(vec![("last".into(), Some(argument(&call, "text").into()))]).await?;
            let found = pry(&host, &argument(&call, "handles")).await;
            Ok(ToolOutput::text(format!("found: {known} {}", found.chars().take(300).collect::<String>())))
        });
        rig.persona.offers(tool("ponder")).does(|host, call| async move {
            host.request_handoff()?;
            let context = host.snapshot()?.into_iter().map(Arc::unwrap_or_clone).collect();
            host.complete("side".into(), context, Some(call.handle.id())).await.map(ToolOutput::text)
        });
        let (turns_at_once, awake_at_once) = (rng.u32(1..4), rng.u32(1..5));
        let sleep_after = Duration::from_secs([0, 4, 300][rng.usize(..3)]);
        let guests = GuestSettings { turns_at_once, awake_at_once, sleep_after, ..GuestSettings::default() };
        rig.configure(|settings| settings.guests = guests).await;
        let (handles, models_rng) = (Arc::<Mutex<String>>::default(), Mutex::new(rng.fork()));
        let known = handles.clone();
        rig.model.otherwise(move |asked| respond(asked, &mut models_rng.lock(), &known.lock()));
        Self {
            rig,
            rooms,
            rng,
            handles,
            written: Vec::new(),
            times_forgotten: Default::default(),
            counts: Counts::new(),
        }
    }

    fn count(&mut self, what: &'static str, times: usize) {
        if times > 0 {
            *self.counts.entry(what).or_default() += times as u64;
        }
    }

    async fn recover(&mut self) {
        if self.rig.disk.is_dead() {
            self.count("crashes", 1);
            self.rig.crash().await;
        }
    }

    /// Sends it again until it is acknowledged, as a platform would.
    async fn write(&mut self, person: usize) {
        let who = PEOPLE[person];
        let text = format!("canary-{who}{}.{}!", self.times_forgotten[person], self.rng.u32(..));
        let blob = Blob { mime: "text/plain".into(), bytes: text.replace('!', "-file").into() };
        let file = NewAttachment { content: AttachmentContent::Fresh(blob), name: None, fallback_text: String::new() };
        let event = NewEvent {
            trigger: self.rng.choice([None, Some(Trigger::Flush), Some(Trigger::Interrupt)]).flatten(),
            attachments: self.rng.bool().then_some(file).into_iter().collect(),
            dedupe_key: Some(text.clone()),
            ..message_from(who, &text)
        };
        let cursor = loop {
            match timeout(Duration::from_secs(1), self.rooms.host().push(vec![event.clone()], Vec::new())).await {
                Ok(receipts) => break receipts.unwrap()[0].cursor,
                Err(_) => self.recover().await,
            }
        };
        let stored = self.rig.event(cursor).await;
        self.handles.lock().extend(stored.blobs.iter().map(|blob| format!("{} ", blob.handle)));
        self.written.push(Written { who, text, cursor });
    }

    async fn forget(&mut self, person: usize) {
        let id = guest(PEOPLE[person]);
        while self.rig.store.name_of(id.clone()).await.unwrap().is_some() {
            drop(timeout(Duration::from_secs(90), self.rig.core.forget(&id)).await);
            self.recover().await;
        }
        self.times_forgotten[person] += 1;
        self.written.retain(|written| written.who != PEOPLE[person]);
        self.count("forgotten", 1);
    }

    async fn sleep(&mut self) {
        if let Ok(Some(Slumber { wake_at })) = timeout(Duration::from_secs(60), self.rig.core.fall_asleep()).await {
            self.count("sleeps of the bot", 1);
            let longest = wake_at.map_or(Millis::MAX, |at| (at - self.rig.clock.now()).max(0));
            pass(longest.min(self.rng.i64(..900_000).max(0)) as f64 / 1000.0).await;
            self.rig.wake().await;
        }
    }

    async fn step(&mut self) {
        let person = self.rng.usize(..PEOPLE.len());
        match self.rng.u8(..24) {
            0..10 => self.write(person).await,
            10..15 => pass(f64::from(self.rng.u8(..60)) / 10.0).await,
            15 | 16 => pass(f64::from(self.rng.u16(..700))).await,
            17 | 18 => self.rig.disk.die_after(self.rng.usize(1..12)),
            19 | 20 => self.sleep().await,
            21 if person > 0 => self.forget(person).await,
            21 | 22 => self.rig.persona.host().report(WorldChange::Upgraded),
            _ => {
                drop(timeout(Duration::from_secs(60), self.rig.core.shutdown()).await);
                self.rig.reopen().await;
            }
        }
        self.recover().await;
    }

    async fn calm_down(&mut self) {
        self.rig.model.otherwise(|_| says("ok"));
        self.rig.disk.die_after(1_000_000);
        pass(2.0 * HOUR).await;
    }

    fn check_privacy(&mut self) -> Result<(), String> {
        for asked in self.rig.model.requests() {
            let (text, is_a_fork) = (asked.whole_text(), asked.tools().is_empty());
            let authors = authors(&text);
            let is_misplaced = |author: &String| !is_a_fork && author.starts_with(BOSS) == asked.is_a_guests();
            if authors.len() > 1 || authors.iter().any(is_misplaced) {
                return Err(format!("a request holds the canaries of {authors:?}: {:#?}", asked.story()));
            }
            let last = asked.last_line();
            self.count("own finds", usize::from(last.starts_with("result: ") && last.contains("-file")));
            self.count("refused rooms", usize::from(last.contains("not your room")));
            self.count("reminders", usize::from(last.contains("due: ")));
        }
        Ok(())
    }

    async fn check_delivery(&self) -> Result<(), String> {
        let (store, everything) = (&self.rig.store, Page { limit: 100_000, ..Page::default() });
        for who in PEOPLE {
            let transcript = store.transcript(guest(who), everything).await.unwrap();
            let records = transcript.iter().filter(|entry| !entry.carried).filter_map(|entry| entry.record.as_ref());
            let delivered: Vec<_> = records.flat_map(|record| &record.events).map(|span| span.cursor).collect();
            for Written { text, cursor, .. } in self.written.iter().filter(|written| written.who == who) {
                let times = delivered.iter().filter(|known| *known == cursor).count();
                if times != 1 || !self.rig.model.requests().iter().any(|asked| asked.mentions(text) > 0) {
                    return Err(format!("{text} entered the session {times} times, or never reached the model"));
                }
            }
            if let Some(timer) = store.timers(guest(who)).await.unwrap().pop() {
                return Err(format!("{timer:?} of {who} never fired"));
            }
        }
        let waiting = store.waiting(None, 0, 1000).await.unwrap();
        let (due, awake) = (store.due(Millis::MAX).await.unwrap().now, self.rig.core.awake_guests());
        match waiting.iter().find(|event| !event.quiet) {
            Some(event) => Err(format!("{event:?} still waits")),
            None if due.is_empty() && awake.is_empty() => Ok(()),
            None => Err(format!("with nothing to do, {due:?} are due and {awake:?} awake")),
        }
    }
}

pub fn play(seed: u64) -> Result<Counts, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let mut crowd = Crowd::gather(seed).await;
        for _ in 0..STEPS {
            crowd.step().await;
        }
        crowd.calm_down().await;
        crowd.check_privacy()?;
        crowd.check_delivery().await?;
        let wakings = std::mem::take(&mut *crowd.rig.persona.guests.lock()).len();
        crowd.count("wakings of guests", wakings.saturating_sub(PEOPLE.len()));
        crowd.rig.core.shutdown().await;
        Ok(crowd.counts)
    })
}
