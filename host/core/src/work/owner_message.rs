//! The one tool that Core itself runs: a guest's way to reach the owner.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use crate::inbox::queued::{Payload, Queued};
use crate::mounts::table::Offered;
use crate::ports::Write;
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::types::{ConversationId, Error, Event, GUEST, Result, Tool, ToolTag, Trigger, keys, limits, markers};

#[derive(Deserialize)]
struct Arguments {
    text: String,
}

pub(super) fn offer() -> Arc<Vec<Offered>> {
    let parameters = json!({ "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] });
    let tool = Tool { tags: vec![ToolTag::Act], ..Tool::new("message_owner", markers::MESSAGE_OWNER, parameters) };
    Arc::new(vec![Offered::of_core(tool)])
}

/// It arrives in `main` as outside text, like any World's.
pub(super) async fn leave(link: &Link, arguments: &str) -> Result<()> {
    let Arguments { text } = serde_json::from_str(arguments).map_err(|why| Error::invalid(why.to_string()))?;
    if text.trim().is_empty() {
        return Err(Error::invalid("the message is empty"));
    }
    limits::chars_fit("the message", &text, limits::GUEST_MESSAGE_CHARS)?;
    let guest = link.id().clone();
    let line = markers::guest_message(&guest, &link.name_of(&guest).await?, &text);
    let event = Event::new(link.run.clone(), link.now().wall, GUEST, "guest.message", line.clone());
    let event = Event { sender: Some(guest.to_string()), ..event };
    let plan = move |bot: &mut BotState| {
        let (today, now) = (bot.commons.today(), bot.commons.now.instant);
        let outlay = bot.resident_mut(&guest)?.conversation.outlay_mut();
        let most = limits::GUEST_MESSAGES_A_DAY as usize;
        limits::at_most("messages for the owner today", outlay.count_message(today) as usize, most)?;
        let counted = Write::save_in(&guest, keys::OUTLAY, outlay);
        let (all, most) = (bot.commons.budget.guests.count_message(today), limits::ALL_GUEST_MESSAGES_A_DAY as usize);
        limits::at_most("messages for the owner today", all as usize, most)?;
        let quiet = all > limits::WAKING_GUEST_MESSAGES_A_DAY;
        let item = Queued::of(&event, GUEST.into(), if quiet { Trigger::Piggyback } else { Trigger::Debounce }, now);
        let counted_for_all = Write::save(keys::GUESTS_OUTLAY, &bot.commons.budget.guests);
        let writes = vec![counted, counted_for_all, Write::append(Event { quiet, ..event })];
        Ok(Plan::new(writes, move |bot, receipts| {
            for receipt in receipts {
                let item = Queued { payload: Payload::Event(receipt.cursor), ..item.clone() };
                bot.enqueue(&ConversationId::MAIN, item, &line);
            }
        }))
    };
    link.remote.store(Manner::Once, plan).await
}
