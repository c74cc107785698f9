//! Whom a plugin is serving, and where the owner can be reached.

use insula_core::Audience;

use super::serving::Reply;
use super::state::State;
use crate::bindings::host::conversations;

impl conversations::Host for State {
    fn of_call(&mut self, call: u64) -> Reply<conversations::Audience> {
        Ok(match self.host()?.audience_of(call)? {
            Audience::Owner => conversations::Audience::Owner,
            Audience::Guest(keys) => conversations::Audience::Guest(keys),
        })
    }

    fn is_main(&mut self) -> bool {
        self.terms.host.as_ref().is_none_or(|host| host.is_main())
    }

    fn set_owner_chats(&mut self, ways: Vec<String>) -> Reply<()> {
        Ok(self.host()?.set_owner_chats(&ways)?)
    }
}
