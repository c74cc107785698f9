use std::sync::Arc;

use crate::conversation::cycle::Conversation;
use crate::conversation::session::Session;
use crate::inbox::bus::Bus;
use crate::mounts::stay::Stay;
use crate::subsystems::commons::Commons;
use crate::subsystems::last_requests::LastRequests;
use crate::subsystems::timers::Timers;

/// A conversation that is in memory, with all that is its alone.
pub(crate) struct Resident {
    pub stay: Arc<Stay>,
    pub conversation: Conversation,
    /// Its Persona's, and those that Worlds have set in its calls.
    pub timers: Timers,
    pub last_requests: LastRequests,
}

impl Resident {
    pub fn new(stay: Arc<Stay>) -> Self {
        let (timers, last_requests) = Default::default();
        Self { conversation: Conversation::new(stay.id.clone()), stay, timers, last_requests }
    }

    pub fn session(&self) -> &Session {
        &self.conversation.scene().session
    }

    pub fn bus(&self) -> &Bus {
        &self.conversation.scene().bus
    }

    pub fn bus_mut(&mut self) -> &mut Bus {
        self.conversation.bus_mut()
    }

    /// What the conversation logs meanwhile, and any trouble that it notes, is marked as its own.
    pub fn decide<T>(&mut self, commons: &mut Commons, decide: impl FnOnce(&mut Conversation, &mut Commons) -> T) -> T {
        let _logged_as_the_guests = (!self.stay.id.is_main()).then(|| self.stay.span.enter());
        commons.health.about = self.stay.id.clone();
        let decided = decide(&mut self.conversation, commons);
        commons.health.about = Default::default();
        decided
    }
}
