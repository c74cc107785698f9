//! What outlasts a connection.

use std::cell::RefCell;
use std::rc::Rc;

use crate::api::Api;
use crate::catch_up::Backlog;
use crate::door::Door;
use crate::drafts::Drafts;
use crate::inbox::Inbox;

#[derive(Default)]
pub struct OneBot {
    /// That of the present connection.
    pub api: RefCell<Option<Rc<Api>>>,
    pub door: Door,
    pub inbox: Inbox,
    pub backlog: Backlog,
    pub drafts: Drafts,
}

impl OneBot {
    pub fn api(&self) -> Option<Rc<Api>> {
        self.api.borrow().clone()
    }
}
