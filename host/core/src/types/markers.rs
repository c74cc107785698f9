//! All that Core itself ever says to a model. Each line is a fact that Core can vouch for.

use super::conversation::ConversationId;
use super::event::Cursor;
use super::question::Answer;

pub const AFTER_BARRIER: &str = "[not executed: read the result of the earlier call first]";
pub const AFTER_INCOMPLETE: &str = "[not executed: an earlier call was cut off]";
pub const AFTER_END: &str = "[not executed: this thread of work had already ended]";
pub const INCOMPLETE: &str = "[not executed: the call was cut off before it was complete]";
pub const STREAM_BROKE: &str = "[not executed: the response broke off]";
pub const INTERRUPTED: &str = "[not executed: an urgent event interrupted the turn]";
pub const STOPPED: &str = "[not executed: the operator stopped the turn]";
pub const HOST_STOPPED: &str = "[not executed: the host stopped first]";
pub const OUTCOME_UNKNOWN: &str = "[outcome unknown: the host stopped while this call ran; it was not run again]";
pub const NO_RESULT: &str = "[no result was recorded for this call]";
pub const REFUSED: &str = "[left out: the model's provider refused a request that held this]";
pub const HISTORY_REFUSED: &str = "[the history before this was left out: the model's provider refused it]";
pub const TRYING_TOOLS: &str = "[a test of the tools' declarations; answer with one word, and call none]";

pub fn picture_not_shown(handle: &str, why: &str) -> String {
    format!("[the picture {handle} is not shown: {why}]")
}

pub fn frame_header(events: usize) -> String {
    format!("[{events} new events]")
}

pub fn unknown_tool(name: &str) -> String {
    format!("[not executed: there is no tool named {name:?}]")
}

pub fn bad_arguments(why: impl std::fmt::Display) -> String {
    format!("[not executed: the arguments are not a JSON object: {why}]")
}

pub fn unknown_arguments(names: &[String], known: &[String]) -> String {
    let list = |names: &[String]| names.iter().take(50).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    let known = if known.is_empty() { "none".into() } else { list(known) };
    format!("[not executed: the tool has no argument {}; it takes {known}]", list(names))
}

pub fn text_not_sent(chats: &[String]) -> String {
    let chats = chats.join(", ");
    format!(
        "[that text did not reach {chats}, where an answer is awaited; send one with a tool, or end the turn with a tool to stay silent]"
    )
}

pub fn failed(why: impl std::fmt::Display) -> String {
    format!("[failed: {why}]")
}

pub fn unknown_outcome(why: impl std::fmt::Display) -> String {
    format!("[failed, outcome unknown: {why}]")
}

pub fn event_cut(cursor: Cursor) -> String {
    format!(" [cut to fit the context; the whole text is event {cursor}]")
}

pub fn events_left_out(count: usize, first: Cursor, last: Cursor) -> String {
    format!("[{count} events, from cursor {first} to {last}, did not fit the context]")
}

pub const CUT: &str = " [cut to fit the context]";
pub const OPERATOR_REFUSED: &str = "the operator refused it";
pub const OPERATOR_SILENT: &str = "the operator did not approve it in time";
pub const FORBIDDEN: &str = "the operator has forbidden this tool";
pub const WITHDRAWN: &str = "the turn was cut short while it waited for the operator's approval";
pub const APPROVED: &str = "\n[the operator approved this one call]";

pub fn not_executed(why: impl std::fmt::Display) -> String {
    format!("[not executed: {why}]")
}

pub fn answer(id: &str, question: Option<&str>, answer: &Answer) -> String {
    let about = question.map_or(id.into(), |text| format!("{id}, {text:?}"));
    match answer {
        Answer::Answered(text) => format!("[the operator answered the question {about}] {text}"),
        Answer::Skipped => format!("[the operator skipped the question {about}]"),
        Answer::Unanswered => format!("[nobody answered the question {about} in time]"),
    }
}

pub const NOT_FOR_GUESTS: &str = "this conversation may not use that tool";
pub const MESSAGE_OWNER: &str = "Leaves a message for your owner, who cannot see this conversation. Use it when the \
person here asks you to pass something on, and say only what they want passed on. No answer comes back by itself.";
pub const MESSAGE_LEFT: &str = "[the message is stored for the owner]";

pub fn guest_message(from: &ConversationId, name: &str, text: &str) -> String {
    format!("The conversation {from}, named {name:?}, leaves this for the owner: {text:?}")
}

pub fn said_from_elsewhere(text: &str) -> String {
    format!("[said here from another of your conversations] {text}")
}
