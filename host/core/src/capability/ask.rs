use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::handle::{MountHandle, patiently};
use crate::ports::HostAsk;
use crate::state::link::Link;
use crate::state::questions;
use crate::subsystems::journal::Manner;
use crate::types::{Answer, ApprovalKind, CallId, Error, Millis, NewQuestion, Question, Result, limits};
use crate::work::approval::ask_operator;

const TEXT_CHARS: usize = 2000;
const OPTIONS: usize = 10;
const OPTION_CHARS: usize = 200;
const USUAL_WAIT: Duration = Duration::from_secs(5 * 60);
const USUAL_POSTING: Duration = Duration::from_secs(24 * 3600);
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);

#[async_trait]
impl HostAsk for MountHandle {
    async fn ask(&self, new: NewQuestion, within: Option<CallId>) -> Result<Answer> {
        let (link, call) = self.within(within)?;
        let question = question_of(&link, &self.terms.id, new, true)?;
        let id = question.id.clone();
        let _withdrawal = link.remote.on_drop(move |bot| questions::finish(bot, &id, Answer::Unanswered));
        let (asker, answered) = oneshot::channel();
        self.remote()?.ask(|bot| questions::ask(bot, question, asker)).await??;
        patiently(call, async { Ok(answered.await.unwrap_or(Answer::Unanswered)) }).await
    }

    async fn post_question(&self, new: NewQuestion) -> Result<String> {
        let (link, from) = (self.link()?, self.terms.clone());
        let question = question_of(&link, &from.id, new, false)?;
        let id = question.id.clone();
        self.remote()?.store(Manner::InTurn, move |bot| questions::post(bot, &from, question)).await.map(|()| id)
    }

    async fn approve_process(&self, program: &str, details: String, within: Option<CallId>) -> Result<()> {
        let (link, call) = self.within(within)?;
        patiently(call, ask_operator(&link, &self.terms.id, ApprovalKind::Process, program, details)).await
    }
}

fn question_of(link: &Link, mount: &str, new: NewQuestion, waiting: bool) -> Result<Question> {
    let text = new.text.trim().to_owned();
    if text.is_empty() {
        return Err(Error::invalid("the question is empty"));
    }
    limits::chars_fit("the question", &text, TEXT_CHARS)?;
    limits::at_most("options", new.options.len(), OPTIONS)?;
    new.options.iter().try_for_each(|option| limits::chars_fit("an option", option, OPTION_CHARS))?;
    let options =
        new.options.iter().map(|option| option.trim().to_owned()).filter(|option| !option.is_empty()).collect();
    let patience = new.timeout.unwrap_or(if waiting { USUAL_WAIT } else { USUAL_POSTING }).min(LONGEST);
    let (id, asked) = (link.short_id(), link.now().wall);
    Ok(Question {
        id,
        mount: mount.into(),
        conversation: link.id().clone(),
        text,
        options,
        asked,
        expires: asked + patience.as_millis() as Millis,
        waiting,
    })
}
