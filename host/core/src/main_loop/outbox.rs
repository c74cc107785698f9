//! Sends replies and notices for the bot, as calls to the Worlds' own tools. Like any call, each runs at most once.

use std::sync::Arc;

use futures::future::join_all;

use super::MainLoop;
use super::waiting::{Apology, Content, Letter};
use crate::address::Address;
use crate::bot::{Core, Halted};
use crate::error::{Error, Result};
use crate::event::CORE;
use crate::mounts::Offered;
use crate::record::{Call, Item};
use crate::round::Place;
use crate::store::Write;
use crate::tool::ToolTag;

impl Apology {
    /// The key of the World's prompt that words it, and the words for a World that declares none.
    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Later => ("notice-later", "I cannot answer just now. I have your message, and will come back to it."),
            Self::Never => ("notice-never", "Sorry, I could not answer that."),
            Self::Picture => ("notice-picture", "I could not see the picture that you sent."),
        }
    }
}

impl MainLoop {
    pub(super) async fn send_outbox(&mut self) -> Result<(), Halted> {
        let core = self.core.clone();
        let letters = self.progress.waiting.outbox.clone();
        if letters.is_empty() || core.closing.is_cancelled() {
            return Ok(());
        }
        let mut writes = Vec::new();
        if self.progress.waiting.sending {
            let replies = letters.iter().filter(|letter| matches!(letter.content, Content::Reply(_)));
            writes.extend(replies.map(|letter| {
                core.note_lapse(format!(
                    "the host stopped while it sent the reply to {}, which may not have arrived",
                    letter.to
                ))
            }));
        } else {
            let mut change = self.change();
            change.progress.waiting.sending = true;
            self.commit(change).await?;
            writes.extend(
                join_all(letters.iter().map(|letter| send(&core, letter, self.progress.turn)))
                    .await
                    .into_iter()
                    .flatten(),
            );
        }
        let mut change = self.change();
        let waiting = &mut change.progress.waiting;
        (waiting.outbox, waiting.sending) = (Vec::new(), false);
        self.hear_speech_but(&letters, waiting).await?;
        change.writes = writes;
        self.commit(change).await.map(drop)
    }
}

/// A reply that does not get through is followed by a notice. Returns what is to be stored.
async fn send(core: &Arc<Core>, Letter { to, content }: &Letter, turn: u64) -> Vec<Write> {
    let mut writes = Vec::new();
    let mut sent = post(core, to, content, turn, &mut writes).await;
    if let (Err(why), Content::Reply(_)) = (&sent, content) {
        writes.push(core.note_lapse(format!("the reply to {to} was not sent: {why}")));
        sent = post(core, to, &Content::Notice(Apology::Never), turn, &mut writes).await;
    }
    if let Err(why) = sent {
        tracing::warn!("the notice to {to} was not sent: {why}");
    }
    writes
}

async fn post(core: &Arc<Core>, to: &Address, content: &Content, turn: u64, writes: &mut Vec<Write>) -> Result<()> {
    let Some((tool, call)) = call_for(core, to, content).await? else { return Ok(()) };
    // A notice is in the operator's own words, so there is nothing for them to approve.
    let by_operator = matches!(content, Content::Notice(_));
    let place = Place { session: CORE.into(), turn: Some(turn), round: None, chain: Vec::new(), by_operator };
    let stop = core.requests.lock().stop.clone();
    let stopped = async { if by_operator { std::future::pending().await } else { stop.cancelled().await } };
    let ran = core.run_tool(&tool, &call, &place, stopped).await;
    writes.extend(ran.writes);
    match ran.result.item {
        Item::Result { failed: true, text, .. } => Err(Error::failed(text)),
        _ => Ok(()),
    }
}

/// None for a notice that the operator has emptied.
async fn call_for(core: &Core, to: &Address, content: &Content) -> Result<Option<(Offered, Call)>> {
    let mount = core.mount(&to.source)?;
    if core.mounts.lock().is_hidden(&to.source) {
        return Err(Error::denied("that World is hidden"));
    }
    let is_meant =
        |offered: &Offered| offered.tool.schema.name == to.way.tool && offered.tool.tags.contains(&ToolTag::Speak);
    let tool = mount.offered().into_iter().find(is_meant);
    let mut tool =
        tool.ok_or_else(|| Error::not_found(format!("it has no tool {:?} that is tagged `speak`", to.way.tool)))?;
    // The arguments are the World's own, and may be ones that it does not offer the model.
    tool.tool.schema.parameters = serde_json::Value::Null;
    let text = match content {
        Content::Reply(text) => text.clone(),
        Content::Notice(apology) => {
            let (key, usual) = apology.wording();
            core.render_prompt(&mount.lease, key, &[]).await.unwrap_or(usual.into())
        }
    };
    let call =
        Call { id: CORE.into(), name: tool.schema.name.clone(), arguments: to.way.arguments_with(&text), opaque: None };
    Ok((!text.trim().is_empty()).then_some((tool, call)))
}
