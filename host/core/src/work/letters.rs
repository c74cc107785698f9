//! Sends replies and notices for the bot, as calls to the Worlds' own tools.

use futures::future::join_all;
use tokio_util::sync::CancellationToken;

use super::prompts::render_prompt;
use super::tool_call::run_tool;
use crate::conversation::place::Place;
use crate::conversation::waiting::{Apology, Content, Letter};
use crate::mounts::table::Offered;
use crate::ports::Write;
use crate::state::link::Link;
use crate::types::{Address, CORE, Call, Error, Item, Result, ToolTag};

/// The key of the World's prompt that words a notice, and the words for a World that declares none.
fn wording(apology: Apology) -> (&'static str, &'static str) {
    match apology {
        Apology::Later => ("notice-later", "I cannot answer just now. I have your message, and will come back to it."),
        Apology::Never => ("notice-never", "Sorry, I could not answer that."),
        Apology::Picture => ("notice-picture", "I could not see the picture that you sent."),
    }
}

/// Returns what is to be stored, and a line on each reply that did not get through.
pub(super) async fn send_letters(
    link: &Link,
    letters: &[Letter],
    turn: u64,
    stop: &CancellationToken,
) -> (Vec<Write>, Vec<String>) {
    let sender = Sender { link, turn, stop };
    let (writes, lapses): (Vec<_>, Vec<_>) =
        join_all(letters.iter().map(|letter| sender.send(letter))).await.into_iter().unzip();
    (writes.into_iter().flatten().collect(), lapses.into_iter().flatten().collect())
}

struct Sender<'a> {
    link: &'a Link,
    turn: u64,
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

    async fn post(&self, to: &Address, content: &Content, writes: &mut Vec<Write>) -> Result<()> {
        let Some((tool, call)) = call_for(self.link, to, content).await? else { return Ok(()) };
        // A notice is in the operator's own words, so there is nothing for them to approve.
        let by_operator = matches!(content, Content::Notice(_));
        let place = Place { session: CORE.into(), turn: Some(self.turn), by_operator, ..Place::default() };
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
    let (terms, offered) =
        link.read(|bot| bot.roster().get(&to.source).map(|seat| (seat.mount.terms.clone(), seat.offered())))?;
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
    };
    let call =
        Call { id: CORE.into(), name: tool.schema.name.clone(), arguments: to.way.arguments_with(&text), opaque: None };
    Ok((!text.trim().is_empty()).then_some((tool, call)))
}
