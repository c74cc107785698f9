//! Questions that plugins put to the operator. A plugin waits for the answer, or the bot gets it later as an event.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::bot::{Core, keys, load};
use crate::bus::{Payload, Queued};
use crate::calls::CallId;
use crate::clock::Millis;
use crate::error::{Error, Result};
use crate::event::{CORE, Event, Trigger};
use crate::intake::queued;
use crate::mounts::Host;
use crate::observers::Observation;
use crate::status::Update;
use crate::store::Write;
use crate::{limits, markers};

const TEXT_CHARS: usize = 2000;
const OPTIONS: usize = 10;
const OPTION_CHARS: usize = 200;
const OPEN_FOR_A_MOUNT: usize = 32;
const USUAL_WAIT: Duration = Duration::from_secs(5 * 60);
const USUAL_POSTING: Duration = Duration::from_secs(24 * 3600);
/// Outcomes of posted questions that the bot has not had yet.
const UNDELIVERED: usize = 1000;
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
const STORE_RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct NewQuestion {
    pub text: String,
    pub options: Vec<String>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub mount: String,
    pub text: String,
    /// Suggestions. Any text is an answer.
    pub options: Vec<String>,
    pub asked: Millis,
    /// When it counts as unanswered.
    pub expires: Millis,
    /// A call is waiting for the answer. Otherwise the bot gets it as an event.
    pub waiting: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Answered(String),
    Skipped,
    Unanswered,
}

#[derive(Clone, Serialize, Deserialize)]
struct Posted {
    question: Question,
    /// The answer is an internal event, so it repeats the question only if its asker may speak as the operator.
    /// Only then does silence wake the bot, too.
    vouched: bool,
}

enum Open {
    Waiting(Question, oneshot::Sender<Answer>),
    Posted { posted: Posted, _expiry: DropGuard },
}

impl Open {
    fn question(&self) -> &Question {
        match self {
            Self::Waiting(question, _) | Self::Posted { posted: Posted { question, .. }, .. } => question,
        }
    }
}

#[derive(Default)]
pub(crate) struct Questions {
    open: Mutex<BTreeMap<String, Open>>,
    /// Held while a question or its answer is stored, so that it is counted at once and answered once.
    closing: tokio::sync::Mutex<()>,
}

/// Takes a question away however the wait ends.
struct Withdrawal<'a>(&'a Core, &'a str);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        if self.0.questions.open.lock().remove(self.1).is_some() {
            self.0.announce_answer(self.1, Answer::Unanswered);
        }
    }
}

fn key(id: &str) -> String {
    format!("{}{id}", keys::QUESTION)
}

fn chars_fit(what: &str, text: &str, limit: usize) -> Result<()> {
    limits::at_most(&format!("characters in {what}"), text.chars().count(), limit)
}

impl Core {
    /// Oldest first.
    pub fn questions(&self) -> Vec<Question> {
        let mut open: Vec<_> = self.questions.open.lock().values().map(|open| open.question().clone()).collect();
        open.sort_by_key(|question| question.asked);
        open
    }

    /// No text, or a blank one, skips the question.
    pub async fn answer(&self, id: &str, text: Option<&str>) -> Result<()> {
        let text = text.map(str::trim).filter(|text| !text.is_empty());
        chars_fit("the answer", text.unwrap_or_default(), limits::ANSWER_CHARS)?;
        self.close_question(id, text.map_or(Answer::Skipped, |text| Answer::Answered(text.into()))).await
    }

    async fn close_question(&self, id: &str, answer: Answer) -> Result<()> {
        let _closing = self.questions.closing.lock().await;
        let posted = match self.questions.open.lock().get(id) {
            Some(Open::Posted { posted, .. }) => Some(posted.clone()),
            Some(Open::Waiting(..)) => None,
            None => {
                return Err(Error::not_found(format!(
                    "no question {id:?} is open; it was answered, or its time ran out"
                )));
            }
        };
        let Some(Posted { question, vouched }) = posted else {
            if let Some(Open::Waiting(_, asker)) = self.questions.open.lock().remove(id) {
                let _gave_up = asker.send(answer.clone());
            }
            self.announce_answer(id, answer);
            return Ok(());
        };
        let text = markers::answer(id, vouched.then_some(&question.text), &answer);
        let operator_line = answer != Answer::Unanswered;
        let event = Event { durable: true, operator_line, ..self.own_event(CORE, "question.closed", text.clone()) };
        let item = queued(&event, CORE.into(), if vouched { Trigger::Flush } else { Trigger::Piggyback });
        let writes = vec![Write::forget(&key(id)), Write::Append { event, dedupe_key: None }];
        self.submit(writes, move |core, receipts| {
            for receipt in receipts {
                let payload = Payload::Event(receipt.cursor);
                core.enqueue(Queued { payload, arrived: Instant::now(), ..item.clone() }, &text);
            }
            core.questions.open.lock().remove(&question.id);
            core.announce_answer(&question.id, answer);
        })
        .await
    }

    fn announce_answer(&self, id: &str, answer: Answer) {
        self.observe(Observation::Answer { id: id.into(), answer });
        self.publish(Update::Changed);
    }

    fn announce_question(&self, question: &Question) {
        tracing::debug!(mount = question.mount, "the question {} waits for your answer", question.id);
        self.observe(Observation::Ask(question.clone()));
        self.publish(Update::Changed);
    }

    fn keep_posted(self: &Arc<Self>, posted: Posted) {
        let (core, id, answered) = (self.clone(), posted.question.id.clone(), self.closing.child_token());
        let left = Duration::from_millis((posted.question.expires - self.now()).max(0) as u64);
        let open = Open::Posted { posted, _expiry: CancellationToken::drop_guard(answered.clone()) };
        self.questions.open.lock().insert(id.clone(), open);
        let expire = async move {
            sleep(left).await;
            while core.close_question(&id, Answer::Unanswered).await.is_err() {
                sleep(STORE_RETRY).await;
            }
        };
        self.spawn(answered.run_until_cancelled_owned(expire));
    }

    /// For a World that is unmounted. The bot hears nothing of them.
    pub(crate) async fn withdraw_questions(&self, mount: &str) -> Result<()> {
        let _closing = self.questions.closing.lock().await;
        let gone: Vec<_> =
            self.questions.open.lock().extract_if(.., |_, open| open.question().mount == mount).collect();
        let writes: Vec<_> = gone.into_iter().map(|(id, _)| Write::forget(&key(&id))).collect();
        if writes.is_empty() { Ok(()) } else { self.submit(writes, |_, _| ()).await }
    }

    pub(crate) async fn reopen_questions(self: &Arc<Self>) -> Result<()> {
        let store = &*self.store;
        for key in store.keys(CORE.into(), keys::QUESTION.into()).await? {
            load::<Option<Posted>>(store, &key).await?.into_iter().for_each(|posted| self.keep_posted(posted));
        }
        Ok(())
    }
}

impl Host {
    fn question(&self, core: &Core, new: NewQuestion, waiting: bool) -> Result<(Question, Duration)> {
        let text = new.text.trim().to_owned();
        if text.is_empty() {
            return Err(Error::invalid("the question is empty"));
        }
        chars_fit("the question", &text, TEXT_CHARS)?;
        limits::at_most("options", new.options.len(), OPTIONS)?;
        new.options.iter().try_for_each(|option| chars_fit("an option", option, OPTION_CHARS))?;
        let options = new.options.iter().map(|option| option.trim().to_owned()).filter(|option| !option.is_empty());
        let mount = self.lease.id.to_string();
        let open = core.questions.open.lock().values().filter(|open| open.question().mount == mount).count();
        limits::at_most("open questions", open + 1, OPEN_FOR_A_MOUNT)?;

        let patience = new.timeout.unwrap_or(if waiting { USUAL_WAIT } else { USUAL_POSTING }).min(LONGEST);
        let id = core.short_id(core.next_serial());
        let (asked, options) = (core.now(), options.collect());
        Ok((
            Question { id, mount, text, options, asked, expires: asked + patience.as_millis() as Millis, waiting },
            patience,
        ))
    }

    /// The clock of the call `within` stands still meanwhile.
    pub async fn ask(&self, new: NewQuestion, within: Option<CallId>) -> Result<Answer> {
        let (core, call) = (self.core()?, self.within(within)?);
        let (question, patience) = self.question(&core, new, true)?;
        let (asker, answered) = oneshot::channel();
        core.questions.open.lock().insert(question.id.clone(), Open::Waiting(question.clone(), asker));
        let _withdrawal = Withdrawal(&core, &question.id);
        core.announce_question(&question);
        let answer = async {
            let answer = core.closing.run_until_cancelled(timeout(patience, answered)).await;
            Ok(answer.and_then(|in_time| in_time.ok()?.ok()).unwrap_or(Answer::Unanswered))
        };
        match call {
            Some(call) => call.patiently(answer).await,
            None => answer.await,
        }
    }

    /// Returns the question's id once it is on disk.
    pub async fn post_question(&self, new: NewQuestion) -> Result<String> {
        let core = self.core()?;
        let _one_at_a_time = core.questions.closing.lock().await;
        limits::at_most("answers waiting for the bot", core.bus.lock().backlog_of(CORE).items + 1, UNDELIVERED)?;
        let (question, _) = self.question(&core, new, false)?;
        let posted = Posted { question, vouched: self.lease.grants().operator };
        let stored = vec![Write::save(&key(&posted.question.id), &posted)];
        core.submit(stored, |core, _| {
            let question = posted.question.clone();
            core.keep_posted(posted);
            core.announce_question(&question);
            question.id
        })
        .await
    }
}
