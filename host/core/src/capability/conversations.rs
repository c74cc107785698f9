use std::sync::Arc;

use super::handle::{MountHandle, Nudge};
use crate::ports::{Capabilities, Host, HostConversations};
use crate::types::{Audience, CallHandle, CallId, Error, ReplyWay, Result, limits};

impl Capabilities for MountHandle {}

impl HostConversations for MountHandle {
    fn within_call(&self, call: &CallHandle) -> Host {
        Arc::new(self.acting_for(call))
    }

    fn audience_of(&self, call: CallId) -> Result<Audience> {
        let call = self.hub()?.calls.find(self.terms.serial, call);
        let call = call.ok_or_else(|| Error::not_found("no such call is under way"))?;
        match call.conversation() {
            id if id.is_main() => Ok(Audience::Owner),
            id => self.read(|bot| Audience::Guest(bot.commons.company(id).keys_of(&self.terms))),
        }
    }

    fn is_main(&self) -> bool {
        self.conversation().is_main()
    }

    fn set_owner_chats(&self, ways: &[String]) -> Result<()> {
        if self.terms.is_persona() {
            return Err(self.terms.deny("only a World has chats"));
        }
        limits::at_most("owners' chats", ways.len(), limits::OWNER_CHATS)?;
        self.owner_chats.send_replace(ways.iter().map(|way| ReplyWay::parse(way)).collect::<Result<_>>()?);
        let (terms, named) = (self.terms.clone(), self.owner_chats.clone());
        let is_new = self.nudge(Nudge::OwnerChats, move |bot| {
            bot.commons.roster.seat_mut(&terms).into_iter().for_each(|seat| seat.owner_chats = named.borrow().clone());
        });
        is_new.map(drop)
    }
}
