//! A mount's share of the bot's queue of commands, so that no plugin can fill that or keep others waiting behind it.

use std::sync::Arc;

use tokio::sync::Semaphore;

/// So many of its writes can share one commit.
const PLANS: usize = 256;

/// A command keeps its place until it has been carried out, whether or not the plugin still waits for it.
pub(crate) struct Ration {
    /// For what the task answers at once.
    pub commands: Arc<Semaphore>,
    pub plans: Arc<Semaphore>,
    /// For plans that are stored in turn, and so take a sync each.
    pub turns: Arc<Semaphore>,
}

impl Default for Ration {
    fn default() -> Self {
        let [commands, plans, turns] = [1, PLANS, 1].map(|places| Arc::new(Semaphore::new(places)));
        Self { commands, plans, turns }
    }
}
