//! Sends replies and notices for the bot, as calls to the Worlds' own tools.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::prompts::render_prompt;
use super::tool_call::run_tool;
use crate::conversation::place::Place;
use crate::conversation::waiting::{Apology, Content, Letter};
use crate::mounts::seat::Seat;
use crate::mounts::table::Offered;
use crate::ports::Write;
use crate::state::link::Link;
use crate::types::{Address, CORE, Call, Error, Item, Result, ToolTag};

/// How long to wait before each try at telling the owner, whose World may be reconnecting.
const TIDING_DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_secs(60), Duration::from_secs(600)];

/// The key of the World's prompt that words a notice, and the words for a World that declares none.
fn wording(apology: Apology) -> (&'static str, &'static str) {
    match apology {
        Apology::Later => ("notice-later", "I cannot answer just now. I have your message, and will come back to it."),
        Apology::Never => ("notice-never", "Sorry, I could not answer that."),
        Apology::Picture => ("notice-picture", "I could not see the picture that you sent."),
        Apology::Share => {
            ("notice-share", "I have reached my limit for now. I have your message, and will come back to it.")
        }
    }
}

/// Returns what is to be stored, and a line on each reply that did not get through.
pub(super) async fn send_letters(
    link: &Link,
    letters: &[Letter],
    turn: u64,
    stop: &CancellationToken,
) -> (Vec<Write>, Vec<String>) {
    let sender = Sender { link, turn: Some(turn), stop };
    let (writes, lapses): (Vec<_>, Vec<_>) =
        join_all(letters.iter().map(|letter| sender.send(letter))).await.into_iter().unzip();
    (writes.into_iter().flatten().collect(), lapses.into_iter().flatten().collect())
}

/// Writes to each chat that a World has named as its owner's.
pub(crate) async fn tell_owners(link: &Link, message: String) {
    let chats_of = |seat: &Seat| {
        let address =
            |way: &_| Address { source: seat.terms().id.to_string(), chat: String::new(), way: Clone::clone(way) };
        seat.owner_chats.iter().map(address).collect::<Vec<_>>()
    };
    let chats: Vec<_> = link.read(|bot| bot.roster().ready().flat_map(chats_of).collect());
    let (sender, tiding) = (Sender { link, turn: None, stop: &link.stay.closing }, Content::Tiding(message));
    join_all(chats.iter().map(|to| sender.insist(to, &tiding))).await;
}

struct Sender<'a> {
    link: &'a Link,
    turn: Option<u64>,
    stop: &'a CancellationToken,
}

impl Sender<'_> {
    /// A reply that does not get through is followed by a notice.
    async fn send(&self, Letter { to, content }: &Letter) -> (Vec<Write>, Option<String>) {
        let (mut writes, mut lapse) = (Vec::new(), None);
        let mut sent = self.post(to, content, &mut writes).await;
        if let (Err(why), Content::Reply(_)) = (&sent, content) {
            lapse = Some(format!("the reply to {to} was not sent: {why}"));
            sent = self.post(to, &Content::Notice(Apology::Never), &mut writes).await;
        }
        if let Err(why) = sent {
            tracing::warn!("the notice to {to} was not sent: {why}");
        }
        (writes, lapse)
    }

    async fn insist(&self, to: &Address, content: &Content) {
        for delay in TIDING_DELAYS {
            sleep(delay).await;
            let mut writes = Vec::new();
            let sent = self.post(to, content, &mut writes).await;
            let _only_the_log_is_lost = self.link.remote.write(writes).await;
            let Err(why) = sent else { return };
            tracing::warn!("the owner could not be told on {to}: {why}");
        }
    }

    async fn post(&self, to: &Address, content: &Content, writes: &mut Vec<Write>) -> Result<()> {
        let Some((tool, call)) = call_for(self.link, to, content).await? else { return Ok(()) };
        // A notice is in the operator's own words, so there is nothing for them to approve.
        let by_operator = !matches!(content, Content::Reply(_));
        let place = Place {
            conversation: self.link.id().clone(),
            session: CORE.into(),
            turn: self.turn,
            by_operator,
            is_letter: true,
            is_tiding: matches!(content, Content::Tiding(_)),
            ..Place::default()
        };
        let stopped = async { if by_operator { std::future::pending().await } else { self.stop.cancelled().await } };
        let ran = run_tool(self.link, &tool, &call, &place, stopped).await;
        writes.extend(ran.writes);
        match ran.result.item {
            Item::Result { failed: true, text, .. } => Err(Error::failed(text)),
            _ => Ok(()),
        }
    }
}

/// None for a notice that the operator has emptied.
async fn call_for(link: &Link, to: &Address, content: &Content) -> Result<Option<(Offered, Call)>> {
    let (terms, offered) = link.read(|bot| {
        bot.commons.company(link.id()).get(&to.source).map(|seat| (seat.mount.terms.clone(), seat.offered()))
    })?;
    if link.read(|bot| bot.roster().is_hidden(&to.source)) {
        return Err(Error::denied("that World is hidden"));
    }
    let is_meant =
        |offered: &&Offered| offered.tool.schema.name == to.way.tool && offered.tool.tags.contains(&ToolTag::Speak);
    let tool = offered.iter().find(is_meant).cloned();
    let mut tool =
        tool.ok_or_else(|| Error::not_found(format!("it has no tool {:?} that is tagged `speak`", to.way.tool)))?;
    // The arguments are the World's own, and may be ones that it does not offer the model.
    tool.tool.schema.parameters = serde_json::Value::Null;
    let text = match content {
        Content::Reply(text) => text.clone(),
        Content::Notice(apology) => {
            let (key, usual) = wording(*apology);
            render_prompt(link, &terms, key, &[]).await.unwrap_or(usual.into())
        }
        Content::Tiding(message) => {
            let worded = render_prompt(link, &terms, "notice-owner", &[("message".into(), message.clone())]).await;
            worded.unwrap_or_else(|_| format!("Insula: {message}"))
        }
    };
    let call =
        Call { id: CORE.into(), name: tool.schema.name.clone(), arguments: to.way.arguments_with(&text), opaque: None };
    Ok((!text.trim().is_empty()).then_some((tool, call)))
}
