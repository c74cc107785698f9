//! A running bot with the World `chat`, which can be restarted or crashed on the same database.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU32, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use insula_core::usage::UsageRow;
use insula_core::*;
use insula_store::BotStore;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Disk, Puppet, ScriptedModel, instant, message, pass, settle, tool};

const EVERYTHING: Page = Page { before: None, after: None, limit: 100_000 };

/// A wall clock that can jump while tokio's stands still, as when a machine sleeps.
pub struct WallClock {
    steady: VirtualClock,
    jumped: AtomicI64,
    readings: AtomicU32,
}

impl WallClock {
    /// The bot reads the clock whenever it wakes.
    pub fn readings(&self) -> u32 {
        self.readings.load(Ordering::Relaxed)
    }

    pub fn jump(&self, ms: Millis) {
        self.jumped.fetch_add(ms, Ordering::Relaxed);
    }
}

impl Clock for WallClock {
    fn now(&self) -> Millis {
        self.readings.fetch_add(1, Ordering::Relaxed);
        self.steady.now() + self.jumped.load(Ordering::Relaxed)
    }
}

/// The operator's prompts, by mount.
#[derive(Default)]
pub struct Overrides(pub Mutex<HashMap<String, String>>);

#[async_trait]
impl Prompts for Overrides {
    async fn overridden(&self, mount: &str, _key: &str) -> Option<String> {
        self.0.lock().get(mount).cloned()
    }
}

/// A memory that holds `portrait.png` and cannot be changed.
pub struct OnePortrait;

#[async_trait]
impl Memory for OnePortrait {
    async fn files(&self) -> Result<Vec<MemoryFile>> {
        Ok(vec![MemoryFile { path: "portrait.png".into(), size: 6, modified: 0 }])
    }

    async fn read(&self, path: &str) -> Result<Blob> {
        let portrait = Blob { mime: "image/png".into(), bytes: Bytes::from_static(b"a face") };
        if path == "portrait.png" { Ok(portrait) } else { Err(Error::not_found(path)) }
    }

    async fn read_text(&self, path: &str) -> Result<String> {
        Err(Error::not_found(path))
    }

    async fn write(&self, path: &str, _bytes: Bytes) -> Result<()> {
        Err(Error::denied(path))
    }

    async fn rename(&self, path: &str, _to: &str) -> Result<()> {
        Err(Error::denied(path))
    }

    async fn delete(&self, path: &str) -> Result<()> {
        Err(Error::denied(path))
    }
}

impl Memories for OnePortrait {
    fn of(&self, _conversation: &ConversationId) -> Arc<dyn Memory> {
        Arc::new(Self)
    }
}

/// Cannot read a picture that starts with `torn`, makes a JPEG of one that starts with `huge`, and passes the rest.
#[derive(Default)]
pub struct Darkroom {
    pub times: AtomicU32,
}

#[async_trait]
impl Pictures for Darkroom {
    async fn fit(&self, picture: Bytes, _accepts: &[String]) -> Result<Option<Blob>> {
        self.times.fetch_add(1, Ordering::Relaxed);
        if picture.starts_with(b"torn") {
            return Err(Error::invalid("the file is damaged"));
        }
        Ok(picture
            .starts_with(b"huge")
            .then(|| Blob { mime: "image/jpeg".into(), bytes: Bytes::from_static(b"small") }))
    }
}

/// All that outlives a Core.
pub struct Home {
    pub store: Arc<dyn BotStore>,
    pub clock: Arc<WallClock>,
    pub model: Arc<ScriptedModel>,
    pub persona: Arc<Puppet>,
    /// Another name here is a Persona swap at the next start.
    pub persona_plugin: Mutex<String>,
    pub chat: Arc<Puppet>,
    pub overrides: Arc<Overrides>,
    pub darkroom: Arc<Darkroom>,
    settings: Mutex<Settings>,
    worlds: Mutex<Vec<(Arc<Puppet>, MountSpec)>>,
    runs: AtomicU32,
    serials: Arc<std::sync::atomic::AtomicU64>,
}

impl Home {
    /// Those of the next run.
    pub fn parts(&self, disk: &Arc<Disk>) -> Parts {
        let run = self.runs.fetch_add(1, Ordering::Relaxed) + 1;
        let settings = self.settings.lock().clone();
        let plugin = self.persona_plugin.lock().clone();
        Parts {
            name: "ada".into(),
            run: format!("run-{run}").into(),
            serials: self.serials.clone(),
            store: disk.clone(),
            clock: self.clock.clone(),
            memories: Arc::new(OnePortrait),
            prompts: self.overrides.clone(),
            pictures: self.darkroom.clone(),
            settings,
            models: only(&self.model),
            persona: self.persona.clone(),
            persona_spec: MountSpec::persona(&plugin),
            is_waking: false,
        }
    }

    async fn open(&self, is_waking: bool) -> (Arc<Core>, Arc<Disk>) {
        let disk = Disk::over(self.store.clone());
        let core = Core::open(Parts { is_waking, ..self.parts(&disk) }).await.unwrap();
        let worlds = self.worlds.lock().clone();
        for (world, spec) in worlds {
            core.mount_world(world, spec).await.unwrap();
        }
        core.start().await;
        settle().await;
        (core, disk)
    }
}

pub fn only(model: &Arc<ScriptedModel>) -> Models {
    let model: Arc<dyn Model> = model.clone();
    Models { primary: Ok(model), fallback: None }
}

pub struct Rig {
    pub core: Arc<Core>,
    pub disk: Arc<Disk>,
    home: Home,
}

impl Deref for Rig {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

impl Rig {
    pub async fn start() -> Self {
        Self::start_at("2026-03-05T12:00:00Z").await
    }

    pub async fn start_at(time: &str) -> Self {
        let chat = Puppet::world();
        let home = Home {
            store: insula_store::in_memory().unwrap(),
            clock: Arc::new(WallClock {
                steady: VirtualClock::starting_at(instant(time)),
                jumped: AtomicI64::new(0),
                readings: AtomicU32::new(0),
            }),
            model: ScriptedModel::named("first"),
            persona: Puppet::persona(),
            persona_plugin: Mutex::new("companion".into()),
            worlds: Mutex::new(vec![(chat.clone(), MountSpec::world("chat", "puppet"))]),
            chat,
            overrides: Arc::default(),
            darkroom: Arc::default(),
            settings: Mutex::default(),
            runs: AtomicU32::new(0),
            serials: Arc::default(),
        };
        let (core, disk) = home.open(false).await;
        Self { core, disk, home }
    }

    /// Mounts a World now and after every restart.
    pub async fn mount(&self, id: &str, grants: Grants) -> Arc<Puppet> {
        self.mount_as(MountSpec { grants, ..MountSpec::world(id, "puppet") }).await
    }

    pub async fn mount_as(&self, spec: MountSpec) -> Arc<Puppet> {
        let world = Puppet::world();
        self.core.mount_world(world.clone(), spec.clone()).await.unwrap();
        self.worlds.lock().push((world.clone(), spec));
        settle().await;
        world
    }

    pub async fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings.lock());
        let settings = self.settings.lock().clone();
        self.core.set_settings(settings).await;
    }

    /// Someone writes in the chat, and the bot does at once all that takes no time.
    pub async fn hear(&self, text: &str) -> Cursor {
        let cursor = self.chat.send(text, Trigger::Flush).await;
        settle().await;
        cursor
    }

    /// From here on this Core reads and writes nothing. Its shutdown only keeps its tasks away from the plugins.
    pub async fn kill(&self) {
        self.disk.die();
        let core = self.core.clone();
        tokio::spawn(async move { core.shutdown().await });
        settle().await;
    }

    pub async fn reopen(&mut self) {
        (self.core, self.disk) = self.home.open(false).await;
    }

    /// After `fall_asleep`.
    pub async fn wake(&mut self) {
        (self.core, self.disk) = self.home.open(true).await;
    }

    pub async fn crash(&mut self) {
        self.kill().await;
        self.reopen().await;
    }

    pub async fn restart(&mut self) {
        self.core.shutdown().await;
        self.reopen().await;
    }

    pub async fn restart_in_the_same_run(&mut self) {
        self.runs.fetch_sub(1, Ordering::Relaxed);
        self.restart().await;
    }

    pub async fn status(&self) -> Status {
        self.core.status().await.unwrap()
    }

    pub async fn alarms(&self) -> Vec<AlarmKind> {
        self.status().await.alarms.iter().map(|alarm| alarm.kind).collect()
    }

    pub async fn event(&self, cursor: Cursor) -> Event {
        self.store.events(vec![cursor]).await.unwrap().pop().expect("there is no such event")
    }

    pub async fn fate(&self, cursor: Cursor) -> Delivery {
        self.event(cursor).await.delivery
    }

    pub async fn ledger(&self) -> Vec<UsageRow> {
        self.store.usage_rows(0, Millis::MAX, EVERYTHING).await.unwrap().into_iter().map(|(_, row)| row).collect()
    }

    pub async fn tool_log(&self) -> Vec<ToolLogRow> {
        self.store.tool_log(ConversationId::MAIN, EVERYTHING).await.unwrap()
    }

    pub async fn transcript(&self) -> Vec<TranscriptEntry> {
        self.store.transcript(ConversationId::MAIN, EVERYTHING).await.unwrap()
    }

    pub async fn boundaries(&self) -> Vec<Cause> {
        self.transcript().await.iter().filter_map(|entry| entry.boundary).collect()
    }

    /// Makes the World `chat` a platform on which people address the bot. It has the tool `send`, and the Persona
    /// `end_turn`.
    pub async fn with_chats() -> Self {
        let rig = Self::start().await;
        rig.persona.offers(Tool { ends_turn: true, ..tool("end_turn") });
        rig.chat.offers(Tool { tags: vec![ToolTag::Speak], ..tool("send") }).does(|host, call| async move {
            let Value::Object(arguments) = serde_json::from_str(&call.arguments).unwrap() else { panic!() };
            let (chat, text) = (arguments["to"].as_str().unwrap(), arguments["text"].as_str().unwrap());
            let meta = json!({ "insula:chat": chat }).as_object().cloned();
            let said = NewEvent::external("sent", format!("{chat}: {text}"));
            host.push(vec![NewEvent { store_only: true, tags: vec![EventTag::Speak], meta, ..said }], Vec::new())
                .await?;
            Ok(ToolOutput::text("sent"))
        });
        settle().await;
        rig
    }

    /// Somebody addresses the bot, and no time passes.
    pub async fn address(&self, chat: &str, text: &str) -> Cursor {
        let meta = json!({ "insula:chat": chat, "insula:reply": { "tool": "send", "arguments": { "to": chat } } });
        self.chat.push(NewEvent { meta: meta.as_object().cloned(), ..message(text) }).await
    }

    /// As `address`, and the bot has time to take it up.
    pub async fn ask(&self, chat: &str, text: &str) {
        self.address(chat, text).await;
        pass(2.0).await;
    }

    /// All that people have read, each as `CHAT: TEXT`.
    pub async fn sent(&self) -> Vec<String> {
        let filter = EventFilter { kind: Some("sent".into()), ..EventFilter::default() };
        self.store.range(filter, 1000).await.unwrap().into_iter().map(|event| event.text).collect()
    }

    /// Oldest first.
    pub async fn lapses(&self) -> Vec<String> {
        self.status().await.lapses.into_iter().rev().map(|lapse| lapse.message).collect()
    }
}
