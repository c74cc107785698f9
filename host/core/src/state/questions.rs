//! Opens and closes questions. Those that are stored change in turn, so that each is counted at once and answered once.

use std::time::Duration;

use tokio::sync::oneshot;

use super::bot_state::{BotState, Plan};
use crate::inbox::queued::{Payload, Queued};
use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::subsystems::desk::{AnswerGoes, Posted};
use crate::types::{Answer, CORE, Error, Event, Observation, Question, Result, Trigger, keys, limits, markers};

/// Outcomes of posted questions that the bot has not had yet.
const UNDELIVERED: usize = 1000;
const STORE_RETRY: Duration = Duration::from_secs(1);

fn key(id: &str) -> String {
    format!("{}{id}", keys::QUESTION)
}

fn open(bot: &mut BotState, question: Question, way: AnswerGoes) {
    tracing::debug!(mount = question.mount, "the question {} waits for your answer", question.id);
    bot.observe(&question.conversation, Observation::Ask(question.clone()));
    bot.desk.add_question(question, way, bot.commons.now);
}

pub(crate) fn ask(bot: &mut BotState, question: Question, asker: oneshot::Sender<Answer>) -> Result<()> {
    bot.desk.has_room_for(&question)?;
    open(bot, question, AnswerGoes::ToCall(asker));
    Ok(())
}

pub(crate) fn post(bot: &BotState, from: &Terms, question: Question) -> Result<Plan<()>> {
    limits::at_most(
        "answers waiting for the bot",
        bot.resident(&question.conversation)?.bus().backlog_of(CORE).items + 1,
        UNDELIVERED,
    )?;
    bot.desk.has_room_for(&question)?;
    let posted = Posted { question, vouched: bot.roster().seat(from)?.grants.operator };
    Ok(Plan::new(vec![Write::save(&key(&posted.question.id), &posted)], move |bot, _| {
        open(bot, posted.question, AnswerGoes::ToBus { vouched: posted.vouched });
    }))
}

/// Takes a question off the desk, if it is still there, and tells whoever waits for it.
pub(crate) fn finish(bot: &mut BotState, id: &str, answer: Answer) {
    let Some(open) = bot.desk.remove_question(id) else { return };
    if let AnswerGoes::ToCall(asker) = open.way {
        let _gave_up = asker.send(answer.clone());
    }
    bot.observe(&open.question.conversation, Observation::Answer { id: id.into(), answer });
    bot.has_changed = true;
}

pub(crate) fn close(bot: &mut BotState, id: String, answer: Answer) -> Result<Plan<()>> {
    let gone = || Error::not_found(format!("no question {id:?} is open; it was answered, or its time ran out"));
    let open = bot.desk.question(&id).ok_or_else(gone)?;
    let AnswerGoes::ToBus { vouched } = open.way else {
        finish(bot, &id, answer);
        return Ok(Plan::done(()));
    };
    let (now, text) = (bot.commons.now, markers::answer(&id, vouched.then_some(&open.question.text), &answer));
    let event = Event::internal(bot.commons.run.clone(), now.wall, CORE, "question.closed", text.clone());
    let conversation = open.question.conversation.clone();
    let event = Event {
        conversation: conversation.clone(),
        durable: true,
        operator_line: answer != Answer::Unanswered,
        ..event
    };
    let item = Queued::of(&event, CORE.into(), if vouched { Trigger::Flush } else { Trigger::Piggyback }, now.instant);
    let event = Event { quiet: !item.wakes(), ..event };
    Ok(Plan::new(vec![Write::forget(&key(&id)), Write::append(event)], move |bot, receipts| {
        for receipt in receipts {
            bot.enqueue(&conversation, Queued { payload: Payload::Event(receipt.cursor), ..item.clone() }, &text);
        }
        finish(bot, &id, answer);
    }))
}

pub(crate) fn expire(bot: &mut BotState, id: String) {
    if bot.desk.question(&id).is_some_and(|open| matches!(open.way, AnswerGoes::ToCall(_))) {
        return finish(bot, &id, Answer::Unanswered);
    }
    let closing = id.clone();
    bot.store_in_turn(
        |bot| close(bot, closing, Answer::Unanswered),
        move |bot, closed| {
            if closed.is_err() && !bot.commons.is_closing {
                bot.desk.expire_again(&id, bot.commons.now.instant + STORE_RETRY);
            }
        },
    );
}

/// For a World that is unmounted, or a guest who is forgotten. The bot hears nothing of them.
pub(crate) fn withdraw_all(bot: &BotState, is_meant: impl Fn(&Question) -> bool) -> Plan<()> {
    let ids: Vec<_> = bot.desk.questions_where(is_meant).map(|question| question.id.clone()).collect();
    Plan::new(ids.iter().map(|id| Write::forget(&key(id))).collect(), move |bot, _| {
        ids.iter().for_each(|id| drop(bot.desk.remove_question(id)));
    })
}
