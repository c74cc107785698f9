//! What the assistant says to a model, which the operator can override.

use insula_sdk::{Prompt, Result, conversations, render_prompt};

pub const CORE: &str = "core";
pub const WITH_GUEST: &str = "with-guest";
pub const DATE: &str = "date";
pub const STEP_LIMIT: &str = "step-limit";
pub const SUMMARY: &str = "summary";
pub const GUEST_SUMMARY: &str = "guest-summary";
pub const RESUME: &str = "resume";

pub fn declared() -> Vec<Prompt> {
    let limit =
        "The turn stopped at its limit of {{steps}} steps, so the task may be unfinished. Say \"go on\" to continue.";
    let resume = "The session so far has been summarised, in the result that follows. Go on from there.";
    let (with_guest, guest_title) = (include_str!("../prompts/with-guest.md"), "In a guest's conversation");
    let guest_summary = "This session is with a guest, who is not the operator. Say what the guest asked for and decided, as the guest's.";
    vec![
        Prompt::new(CORE, "How the assistant works", "Opens the prefix.", include_str!("../prompts/core.md"))
            .variable("name", "The bot's name."),
        Prompt::new(WITH_GUEST, guest_title, "Follows the opening in each guest's conversation.", with_guest),
        Prompt::new(DATE, "The date", "Comes with the first input of a day.", "Today is {{date}}, in {{zone}}.")
            .variable("date", "Such as 2030-01-31.")
            .variable("zone", "The bot's time zone."),
        Prompt::new(STEP_LIMIT, "Step limit", "Said to you and the model when `max_steps` ends a turn.", limit)
            .variable("steps", "The limit."),
        Prompt::new(SUMMARY, "Summarising", "Instructs the fork at a handoff.", include_str!("../prompts/summary.md"))
            .variable("words", "How long the summary may be."),
        Prompt::new(
            GUEST_SUMMARY,
            "Summarising for a guest",
            "Is added to those instructions in a guest's conversation.",
            guest_summary,
        ),
        Prompt::new(RESUME, "After a handoff", "Opens the new session.", resume),
    ]
}

pub async fn render(key: &str, variables: &[(&str, &str)]) -> Result<String> {
    Ok(render_prompt(key, variables).await?.trim().into())
}

/// None in the operator's conversation, or if the operator has emptied it.
pub async fn for_guest(key: &str) -> Result<Option<String>> {
    if conversations::is_main() {
        return Ok(None);
    }
    Ok(Some(render(key, &[]).await?).filter(|text| !text.is_empty()))
}
