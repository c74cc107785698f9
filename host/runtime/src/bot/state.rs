//! How the bot of one name is, as others see it.

use std::sync::Arc;

use insula_core::Error;

use super::handle::Bot;
use super::sleeper::Sleeper;

#[derive(Clone)]
pub(crate) enum State {
    /// There is no bot of this name.
    Absent,
    /// With the file that it waits for the compiler for.
    Starting(Option<String>),
    Failed(Error),
    Awake(Arc<Bot>),
    /// From when nobody can get at the bot any more, until they can again.
    Asleep(Sleeper),
}
