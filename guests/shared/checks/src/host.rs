use std::time::Duration;

use insula_sdk::testing::{FakeHost, Route};
use insula_sdk::{Exported, LampState, NewEvent, PageContent, Result};
use serde_json::Value;

use crate::text::{assert_matches, is_match};

const STEP: Duration = Duration::from_millis(50);
/// Half a minute, so that what happens only after a World's longest waits does not pass for prompt.
const STEPS: usize = 600;

/// Whether the host would wake the bot at once, and see to it that the sender gets an answer.
pub fn awaits_answer(event: &NewEvent) -> bool {
    let meta: Value = serde_json::from_str(event.meta.as_deref().unwrap_or("{}")).expect("`meta` is JSON");
    meta.get("insula:reply").is_some()
}

/// The key of the conversation that an event is routed to, or `main`. It must be routed.
#[track_caller]
pub fn conversation_of(event: &NewEvent) -> String {
    match Route::of(event) {
        Route::Main => "main".into(),
        Route::Guest { key, .. } => key,
        Route::Unrouted => panic!("{:?} is not routed", event.text),
    }
}

/// What an operator or a model sees of a World. Patterns are regular expressions.
pub trait Checks {
    /// Moves the clock until the check gives something.
    #[track_caller]
    fn until<T>(&self, what: &str, check: impl FnMut() -> Option<T>) -> T;

    fn page(&self, language: &str) -> PageContent;

    fn act(&self, key: &str, arguments: Value) -> Result<String>;

    #[track_caller]
    fn press(&self, key: &str) {
        self.act(key, Value::Object(Default::default())).expect("the action works");
    }

    /// Waits for the first lamp.
    #[track_caller]
    fn lamp(&self, state: LampState, hint: &str) {
        self.lamp_at(0, state, hint);
    }

    #[track_caller]
    fn lamp_at(&self, place: usize, state: LampState, hint: &str) {
        self.until(&format!("the lamp to be {state:?} with {hint}"), || {
            let lamp = self.page("en").lamps.into_iter().nth(place)?;
            (lamp.state == state && is_match(&lamp.hint?, hint)).then_some(())
        });
    }

    #[track_caller]
    fn online(&self) {
        self.lamp(LampState::Online, ".");
    }

    fn has_badge(&self, label: &str, value: &str) -> bool {
        self.page("en").badges.iter().any(|badge| is_match(&badge.label, label) && is_match(&badge.value, value))
    }

    #[track_caller]
    fn badge(&self, label: &str, value: &str) {
        self.until(&format!("a badge like {label}: {value}"), || self.has_badge(label, value).then_some(()));
    }

    #[track_caller]
    fn trouble(&self, value: &str) {
        self.badge("^Problem", value);
    }

    fn has_logged(&self, pattern: &str) -> bool;

    /// The events so far whose kind ends so, and which hold this text.
    fn events_with(&self, kind: &str, text: &str) -> Vec<NewEvent>;

    /// Of a chat World: the messages so far that hold this text.
    fn stored(&self, text: &str) -> Vec<NewEvent> {
        self.events_with(".message", text)
    }

    /// Of a chat World: what the bot has said with this text.
    fn spoken(&self, text: &str) -> Vec<NewEvent> {
        self.events_with(".sent", text)
    }

    /// Waits for a message that holds this text.
    #[track_caller]
    fn heard(&self, text: &str) -> NewEvent {
        self.until(&format!("a message with {text:?}"), || self.stored(text).into_iter().next())
    }

    /// Waits for a message that holds this text, which must wake the bot.
    #[track_caller]
    fn woken_by(&self, text: &str) -> NewEvent {
        let event = self.heard(text);
        assert!(awaits_answer(&event), "{:?} is not for the bot", event.text);
        event
    }

    /// Waits for a message that holds this text, and gives the key of its conversation, or `main`.
    #[track_caller]
    fn conversation_with(&self, text: &str) -> String {
        conversation_of(&self.heard(text))
    }

    /// Gives the text of a call that must work.
    #[track_caller]
    fn works(&self, tool: &str, arguments: Value) -> String;

    #[track_caller]
    fn fails(&self, tool: &str, arguments: Value, reason: &str);

    /// Gives the text of a call that must work for the guest with this key.
    #[track_caller]
    fn works_for(&self, guest: &str, tool: &str, arguments: Value) -> String;

    /// Of a chat World: the call must be refused in words that tell the guest nothing of the room.
    #[track_caller]
    fn keeps_out(&self, guest: &str, tool: &str, arguments: Value);
}

impl<P: Exported> Checks for FakeHost<P> {
    fn until<T>(&self, what: &str, mut check: impl FnMut() -> Option<T>) -> T {
        for _ in 0..STEPS {
            self.settle();
            if let Some(found) = check() {
                return found;
            }
            self.advance(STEP);
        }
        let PageContent { lamps, badges, .. } = self.page("en");
        let texts: Vec<_> = self.events().into_iter().map(|event| event.text).collect();
        panic!("gave up waiting for {what}\n{lamps:?}\n{badges:?}\n{texts:#?}");
    }

    fn page(&self, language: &str) -> PageContent {
        self.settle();
        self.wait(self.plugin.page(language.into())).expect("there is a page")
    }

    fn act(&self, key: &str, arguments: Value) -> Result<String> {
        self.wait(self.plugin.act(key.into(), arguments.to_string(), "en".into()))
    }

    fn has_logged(&self, pattern: &str) -> bool {
        is_match(&self.logs().join("\n"), pattern)
    }

    fn events_with(&self, kind: &str, text: &str) -> Vec<NewEvent> {
        self.events().into_iter().filter(|event| event.kind.ends_with(kind) && event.text.contains(text)).collect()
    }

    fn works(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert!(!result.failed, "{}", result.text);
        result.text
    }

    fn fails(&self, tool: &str, arguments: Value, reason: &str) {
        let result = self.call(tool, arguments);
        assert!(result.failed, "{}", result.text);
        assert_matches(&result.text, reason);
    }

    fn works_for(&self, guest: &str, tool: &str, arguments: Value) -> String {
        let result = self.call_as_guest(&[guest], tool, arguments);
        assert!(!result.failed, "{}", result.text);
        result.text
    }

    fn keeps_out(&self, guest: &str, tool: &str, arguments: Value) {
        let result = self.call_as_guest(&[guest], tool, arguments.clone());
        let refusal = "this conversation can write only to its own chat, so nothing was sent";
        assert_eq!((result.failed, result.text.as_str()), (true, refusal), "{arguments}");
    }
}
