use std::sync::Arc;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{Instrument, Span};

use crate::ports::{Memories, Memory};
use crate::types::ConversationId;

/// One spell of a conversation in memory, from waking to sleep. `main`'s lasts as long as the bot, and holds the others.
pub(crate) struct Stay {
    pub id: ConversationId,
    pub memory: Arc<dyn Memory>,
    /// The conversation, its forks and its timers are to end.
    pub closing: CancellationToken,
    /// Its jobs took too long over that, and are dropped.
    pub abandoned: CancellationToken,
    pub tasks: TaskTracker,
    pub span: Span,
    bots_tasks: TaskTracker,
    memories: Arc<dyn Memories>,
}

impl Stay {
    pub fn of_main(bot: &str, memories: Arc<dyn Memories>) -> Arc<Self> {
        let (closing, abandoned, tasks): (_, _, TaskTracker) = Default::default();
        Arc::new(Self {
            id: ConversationId::MAIN,
            memory: memories.of(&ConversationId::MAIN),
            span: tracing::info_span!(parent: None, "bot", name = %bot),
            bots_tasks: tasks.clone(),
            closing,
            abandoned,
            tasks,
            memories,
        })
    }

    /// Called on `main`'s.
    pub fn of_guest(&self, id: ConversationId) -> Arc<Self> {
        Arc::new(Self {
            memory: self.memories.of(&id),
            closing: self.closing.child_token(),
            abandoned: self.abandoned.child_token(),
            tasks: TaskTracker::new(),
            span: tracing::info_span!(parent: &self.span, "guest", conversation = %id),
            bots_tasks: self.bots_tasks.clone(),
            memories: self.memories.clone(),
            id,
        })
    }

    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.bots_tasks.spawn(self.tasks.track_future(task.instrument(self.span.clone())))
    }
}
