//! Everything that the companion says to a model, apart from tool descriptions and results.

use insula_sdk::{NewEvent, Prompt, Result, render_prompt};

pub struct Template {
    key: &'static str,
    title: &'static str,
    description: &'static str,
    text: &'static str,
    variables: &'static [(&'static str, &'static str)],
}

impl Template {
    pub fn key(&self) -> String {
        self.key.into()
    }

    pub fn title(&self) -> String {
        self.title.into()
    }

    /// None if the operator has emptied it.
    pub async fn render(&self, variables: &[(&str, &str)]) -> Result<Option<String>> {
        let text = render_prompt(self.key, variables).await?;
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// The kind of the events that are made from it.
    pub fn kind(&self) -> String {
        format!("persona.{}", self.key)
    }

    pub async fn event(&self, variables: &[(&str, &str)]) -> Result<Option<NewEvent>> {
        Ok(self.render(variables).await?.map(|text| NewEvent::internal(self.kind(), text)))
    }

    fn declare(&self) -> Prompt {
        let prompt = Prompt::new(self.key, self.title, self.description, self.text);
        self.variables.iter().fold(prompt, |prompt, (name, description)| prompt.variable(name, description))
    }
}

pub fn declared() -> Vec<Prompt> {
    ALL.iter().map(Template::declare).collect()
}

/// Defines each template and lists it, so that none can be used without being declared.
macro_rules! templates {
    ($($name:ident = $key:literal, $title:literal, $description:literal, $text:expr, $variables:expr;)*) => {
        $(pub const $name: Template =
            Template { key: $key, title: $title, description: $description, text: $text, variables: &$variables };)*
        const ALL: &[Template] = &[$($name),*];
    };
}

templates! {
    CORE = "core", "How the bot works", "Opens the prefix.",
        include_str!("../prompts/core.md"),
        [("name", "The bot's name.")];

    CONSTITUTION = "constitution", "Constitution", "Brings CONSTITUTION.md into the prefix and into forks.",
        "# Who you are (CONSTITUTION.md)\n{{text}}",
        [("text", "The file's text.")];

    CONSTITUTION_CUT = "constitution-cut", "Constitution cut",
        "Follows a constitution that is too long for the prefix.",
        "[CONSTITUTION.md is cut here, at {{limit}} characters. Shorten it.]",
        [("limit", "The limit in characters.")];

    WITH_OPERATOR = "with-operator", "In your conversation", "Follows the constitution in your own conversation.",
        include_str!("../prompts/with-operator.md"),
        [];

    WITH_GUEST = "with-guest", "In a guest's conversation", "Follows the constitution in each guest's conversation.",
        include_str!("../prompts/with-guest.md"),
        [];

    MEMORY_INDEX = "memory-index", "Memory index", "Names Memory's files in the prefix.",
        "# Memory\nWhen this session began it had {{count}} other files. Most recently changed: {{files}}",
        [("count", "How many files there are beside the constitution."), ("files", "The paths of the newest.")];

    WORLD_SECTION = "world-section", "A World", "Brings each World's prompt into the prefix.",
        "# World [{{id}}]\n{{text}}",
        [("id", "The World's id."), ("text", "Its prompt.")];

    TIME = "time", "Time", "Goes with every batch.",
        "It is {{time}} ({{zone}}).",
        [("time", "The local time."), ("zone", "The bot's time zone.")];

    WRAP_UP = "wrap-up", "Wrap-up", "Follows the last result at the soft cap on rounds.",
        "[This turn is running long. Send what must be sent, note what is left to do, and end it.]",
        [];

    SEND_REMINDER = "send-reminder", "Send reminder", "Follows a turn that wrote text and sent nothing.",
        "Nobody saw the text that you just wrote. If it was meant as a reply, send it now with {{tools}}. If \
        not, call end_turn.",
        [("tools", "The tools that speak.")];

    CONTEXT_WARNING = "context-warning", "Context nearly full", "Goes with the last batch before a handoff.",
        "Your context is nearly full, and after this turn only a short note of it will remain. Deal with \
        what has just arrived, and write to Memory whatever you must not forget: facts, promises, unfinished \
        work.",
        [];

    HANDOFF = "handoff", "Handoff note", "Introduces the note that a new session starts with.",
        include_str!("../prompts/handoff.md"),
        [("left_out", "How many entries did not fit.")];

    HANDOFF_UNFINISHED = "handoff-unfinished", "Handoff within a turn",
        "Is added when the handoff came in the middle of a turn.",
        "You were in the middle of a turn. Go on from the last line, and deal with what is marked (open).",
        [];

    TIDY = "tidy", "Tidying", "The prefix of the fork that tidies Memory.",
        include_str!("../prompts/tidy.md"),
        [("name", "The bot's name.")];

    TIDY_TASK = "tidy-task", "Tidying task", "Introduces the record that the tidying fork works from.",
        "It is {{time}}. The record of your last session follows. Bring Memory up to date with it, in at \
        most {{rounds}} rounds.",
        [("time", "The local time."), ("rounds", "The cap on rounds.")];

    COGNITION = "cognition", "Cognition", "The prefix of a fork that thinks for a World.",
        include_str!("../prompts/cognition.md"),
        [("name", "The bot's name."), ("world", "The World's id.")];

    COGNITION_TASK = "cognition-task", "Cognition task", "Introduces a World's brief.",
        "It is {{time}}. The brief from [{{world}}] follows. Answer it in at most {{rounds}} rounds.",
        [("time", "The local time."), ("world", "The World's id."), ("rounds", "The rounds that it should take.")];

    COGNITION_CAPPED = "cognition-capped", "Cognition cut short",
        "Is added to the answer of a fork that ran out of rounds.",
        "[Unfinished: the limit on rounds was reached.]",
        [];

    FORK_WRAP_UP = "fork-wrap-up", "Fork wrap-up", "Follows a fork's last result but one.",
        "[One round is left. Finish now.]",
        [];

    ALARM = "alarm", "Alarm", "An alarm rings.",
        "Your alarm {{id}} for {{due}} is ringing. The note that you left yourself: {{note}}",
        [("id", "The alarm's id."), ("due", "When it was due."), ("note", "Its note, in quotes.")];

    ALARM_LATE = "alarm-late", "Late alarm", "Goes with an alarm that reaches the bot late.",
        "Alarm {{id}} reaches you {{delay}} late. Consider whether it still applies.",
        [("id", "The alarm's id."), ("delay", "How late it is.")];

    STILL_ASLEEP = "still-asleep", "Still asleep", "Goes with a batch that is let through during sleep.",
        "You stay asleep until {{until}}. These events were let through because they came before you slept, \
        or because too many were waiting.",
        [("until", "When the sleep ends.")];

    WOKE = "woke", "Awake", "Goes with the backlog when sleep ends.",
        "You are awake after {{slept}} (cause: {{cause}}; you had planned to sleep until {{until}}). \
        Anything that waited comes with this.",
        [("slept", "How long the sleep lasted."),
         ("cause", "`time up`, `wake word`, `alarm` or `operator`."),
         ("until", "When it was to end.")];

    HEARTBEAT = "heartbeat", "Heartbeat", "A beat.",
        "Heartbeat: nothing has come in for {{quiet}}. If you have something worth doing, do it. Otherwise \
        call end_turn; do not speak just to fill the silence.",
        [("quiet", "How long it has been quiet.")];

    RESTARTED = "restarted", "Restart", "The host started again.",
        "Your host was restarted at {{time}}. Memory and alarms are as they were. This needs no reply.",
        [("time", "The local time.")];

    WORLD_CHANGED = "world-changed", "World changed", "A World came, went or failed.",
        "World [{{id}}] was {{change}} at {{time}}.",
        [("id", "The World's id."),
         ("change", "Such as `mounted`, `restarted` or `hidden`."),
         ("time", "The local time.")];

    RECOVERED = "recovered", "Recovery", "The model answers again after failures.",
        "Your model could not be reached for {{quiet}} ({{failures}} failed calls), so some of your answers \
        came late.",
        [("failures", "How many calls failed."), ("quiet", "How long ago the first did.")];

    PASSED_OVER = "passed-over", "Passed over", "Events were too old to deliver.",
        "{{count}} older events were passed over, and you will not see them.",
        [("count", "How many.")];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_template_uses_exactly_the_variables_that_it_declares() {
        for template in ALL {
            let mut text = template.text.to_owned();
            for (name, _) in template.variables {
                let placeholder = ["{{", *name, "}}"].concat();
                assert!(text.contains(&placeholder), "{} lacks {name}", template.key);
                text = text.replace(&placeholder, "");
            }
            assert!(!text.contains("{{"), "{} has an undeclared variable", template.key);
        }
    }
}
