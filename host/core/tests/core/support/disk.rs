//! A store that can fill up, slow down, or stop answering as if its process had died.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::*;
use insula_store::BotStore;

pub struct Disk {
    inner: Arc<dyn BotStore>,
    full: AtomicBool,
    slow: AtomicBool,
    dead: AtomicBool,
    commits: AtomicUsize,
    dies_after: AtomicUsize,
}

impl Disk {
    pub fn over(inner: Arc<dyn BotStore>) -> Arc<Self> {
        Arc::new(Self {
            inner,
            full: AtomicBool::new(false),
            slow: AtomicBool::new(false),
            dead: AtomicBool::new(false),
            commits: AtomicUsize::new(0),
            dies_after: AtomicUsize::new(usize::MAX),
        })
    }

    pub fn commits(&self) -> usize {
        self.commits.load(Ordering::Relaxed)
    }

    pub fn set_full(&self, full: bool) {
        self.full.store(full, Ordering::Relaxed);
    }

    /// Each commit takes a second from now on.
    pub fn slow_down(&self) {
        self.slow.store(true, Ordering::Relaxed);
    }

    pub fn die(&self) {
        self.dead.store(true, Ordering::Relaxed);
    }

    /// The last of so many more commits is stored, and never answered.
    pub fn die_after(&self, commits: usize) {
        self.dies_after.store(self.commits() + commits, Ordering::Relaxed);
    }

    pub fn is_dead(&self) -> bool {
        self.dead.load(Ordering::Relaxed)
    }

    async fn live(&self) -> &Arc<dyn BotStore> {
        if self.dead.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
        &self.inner
    }
}

#[async_trait]
impl Store for Disk {
    async fn commit(&self, writes: Arc<[Write]>) -> Result<Vec<Receipt>> {
        let store = self.live().await;
        if self.full.load(Ordering::Relaxed) {
            return Err(Error::unavailable("the disk is full"));
        }
        if self.slow.load(Ordering::Relaxed) {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
        self.commits.fetch_add(1, Ordering::Relaxed);
        let receipts = store.commit(writes).await;
        if self.commits() >= self.dies_after.load(Ordering::Relaxed) {
            self.die();
            self.live().await;
        }
        receipts
    }
}

#[async_trait]
impl StoreReader for Disk {
    async fn name_of(&self, conversation: ConversationId) -> Result<Option<String>> {
        self.live().await.name_of(conversation).await
    }

    async fn due(&self, now: Millis) -> Result<Due> {
        self.live().await.due(now).await
    }

    async fn session(&self, conversation: ConversationId) -> Result<SavedSession> {
        self.live().await.session(conversation).await
    }

    async fn transcript(&self, conversation: ConversationId, page: Page) -> Result<Vec<TranscriptEntry>> {
        self.live().await.transcript(conversation, page).await
    }

    async fn tool_log(&self, conversation: ConversationId, page: Page) -> Result<Vec<ToolLogRow>> {
        self.live().await.tool_log(conversation, page).await
    }

    async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>> {
        self.live().await.events(cursors).await
    }

    async fn latest(&self) -> Result<Cursor> {
        self.live().await.latest().await
    }

    async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>> {
        self.live().await.range(filter, limit).await
    }

    async fn search(&self, keyword: String, filter: EventFilter, limit: usize) -> Result<Vec<Cursor>> {
        self.live().await.search(keyword, filter, limit).await
    }

    async fn waiting(&self, conversation: Option<ConversationId>, after: Cursor, limit: usize) -> Result<Vec<Event>> {
        self.live().await.waiting(conversation, after, limit).await
    }

    async fn backlog(&self) -> Result<Backlog> {
        self.live().await.backlog().await
    }

    async fn blob(
        &self,
        conversation: Option<ConversationId>,
        handle: String,
        owner: Option<String>,
    ) -> Result<Option<Blob>> {
        self.live().await.blob(conversation, handle, owner).await
    }

    async fn get(&self, conversation: ConversationId, owner: String, key: String) -> Result<Option<Vec<u8>>> {
        self.live().await.get(conversation, owner, key).await
    }

    async fn keys(&self, conversation: ConversationId, owner: String, prefix: String) -> Result<Vec<String>> {
        self.live().await.keys(conversation, owner, prefix).await
    }

    async fn timers(&self, conversation: ConversationId) -> Result<Vec<(String, Timer)>> {
        self.live().await.timers(conversation).await
    }

    async fn usage_days(&self, zone: Tz, from: NaiveDate, to: NaiveDate) -> Result<Vec<(NaiveDate, Group, Tally)>> {
        self.live().await.usage_days(zone, from, to).await
    }

    async fn usage_rows(&self, from: Millis, to: Millis, page: Page) -> Result<Vec<(u64, UsageRow)>> {
        self.live().await.usage_rows(from, to, page).await
    }
}
