//! Reasoning that comes inside a response's text, between tags such as `<think>` and `</think>`.

use std::collections::VecDeque;
use std::mem::{replace, take};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use insula_core::{ModelError, REASONING_TAGS, StreamEvent};
use serde_json::json;

type Events = VecDeque<Result<StreamEvent, ModelError>>;
type Pair = [&'static str; 2];

const THINK: Pair = REASONING_TAGS[0];

/// Whether a model's chat template opens the tag for it, so that its text starts as reasoning. Each response corrects it.
#[derive(Clone, Default)]
pub struct StartsInThought(Arc<AtomicBool>);

impl StartsInThought {
    pub fn set(&self, it_does: bool) {
        self.0.store(it_does, Ordering::Relaxed);
    }

    fn get(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// What a stretch of text ends with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Call,
    Cut,
    Stop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opened {
    ByTemplate,
    BeforeText,
    AmidText,
}

struct Thought {
    pair: Pair,
    opened: Opened,
    text: String,
}

#[derive(Default)]
pub struct Tags {
    starts_in_thought: StartsInThought,
    thought: Option<Thought>,
    /// What may be the start of a tag.
    held: String,
    /// White space that goes out only if text follows it.
    gap: String,
    code: Code,
    /// What stands on the present line, since the last tag.
    line: String,
    /// The pair whose opening tag was only talked about, as its closing tag then is.
    mentioned: Option<Pair>,
    has_begun: bool,
    has_reasoned: bool,
    /// The present stretch has had more than white space.
    in_text: bool,
    texts_written: usize,
}

impl Tags {
    pub fn new(starts_in_thought: StartsInThought) -> Self {
        Self { starts_in_thought, ..Self::default() }
    }

    /// The server gave reasoning apart from the text, so it reads the template's tags itself.
    pub fn note_reasoning(&mut self) {
        self.has_reasoned = true;
        self.starts_in_thought.set(false);
    }

    pub fn read(&mut self, more: &str, events: &mut Events) {
        if !replace(&mut self.has_begun, true) && self.starts_in_thought.get() {
            self.thought = Some(Thought { pair: THINK, opened: Opened::ByTemplate, text: String::new() });
        }
        let whole = take(&mut self.held) + more;
        let mut start = 0;
        for (at, character) in whole.char_indices() {
            let is_quoted = self.thought.is_none() && self.code.holds(character);
            if at < start || is_quoted || !matches!(character, '<' | '[' | '◁') {
                continue;
            }
            let rest = &whole[at..];
            let found = self.expected().find(|(_, tag)| rest.starts_with(tag) || tag.starts_with(rest));
            let Some((pair, tag)) = found else { continue };
            self.pass(&whole[start..at], events);
            if rest.len() < tag.len() {
                self.held = rest.to_owned();
                return;
            }
            start = at;
            if self.is_mention(pair, tag) {
                continue;
            }
            self.line.clear();
            if tag == pair[0] {
                self.open(pair)
            } else {
                self.close(pair, events)
            }
            start = at + tag.len();
        }
        self.pass(&whole[start..], events);
    }

    /// Lets go of all that is held. A tag that was never closed may turn out to have been mere text.
    pub fn settle(&mut self, end: End, events: &mut Events) {
        let held = take(&mut self.held);
        self.pass(&held, events);
        if let Some(Thought { pair, opened, text }) = self.thought.take() {
            seal(&text, &[], events);
            if opened == Opened::AmidText && end != End::Cut {
                self.pass(&format!("{}{text}", pair[0]), events);
            } else if opened == Opened::ByTemplate && end == End::Stop && !text.trim().is_empty() {
                self.starts_in_thought.set(false);
                self.pass(&text, events);
            }
        }
        // What came before a call is never taken back.
        self.has_reasoned |= end == End::Call;
        (self.in_text, self.code, self.line, self.mentioned) = Default::default();
    }

    /// The text of a further message starts a new paragraph.
    pub fn end_message(&mut self, end: End, events: &mut Events) {
        self.settle(end, events);
        self.gap = if self.texts_written > 0 { "\n\n".into() } else { String::new() };
    }

    fn expected(&self) -> impl Iterator<Item = (Pair, &'static str)> {
        let open = self.thought.as_ref().filter(|thought| thought.opened != Opened::ByTemplate);
        let only = open.map(|thought| thought.pair[1]);
        let tags = REASONING_TAGS.into_iter().flat_map(|pair| pair.map(|tag| (pair, tag)));
        tags.filter(move |(_, tag)| only.is_none_or(|only| only == *tag))
    }

    /// Models talk about these tags too, as in `put it between <think> and </think>`.
    fn is_mention(&mut self, pair: Pair, tag: &str) -> bool {
        let opens = tag == pair[0];
        let is_mention = match &self.thought {
            Some(thought) if opens => !thought.text.trim().is_empty(),
            // A missed end would cost the whole answer, so here only the second of a pair on one line counts.
            Some(thought) if thought.pair == pair => {
                self.line.rfind(pair[0]) > self.line.rfind(pair[1])
                    && (is_mid_sentence(&self.line) || self.line.ends_with('`'))
            }
            _ if opens => is_mid_sentence(&self.line),
            _ if self.mentioned.take_if(|mentioned| *mentioned == pair).is_some() => true,
            // Reasoning may break off after any word, but then no space follows it.
            _ => is_mid_sentence(&self.line) && !ends_in_word(&self.line),
        };
        if opens && is_mention {
            self.mentioned = Some(pair);
        }
        is_mention
    }

    fn open(&mut self, pair: Pair) {
        let text = self.thought.take().map(|thought| thought.text).unwrap_or_default();
        let opened = if self.in_text { Opened::AmidText } else { Opened::BeforeText };
        self.thought = Some(Thought { pair, opened, text });
        self.starts_in_thought.set(false);
    }

    fn close(&mut self, pair: Pair, events: &mut Events) {
        match self.thought.take() {
            Some(thought) => seal(&thought.text, &pair, events),
            None if !self.has_reasoned && self.texts_written > 0 => self.take_back_text(pair, events),
            None => {}
        }
        self.has_reasoned = true;
    }

    /// A closing tag alone shows that all before it was reasoning.
    fn take_back_text(&mut self, pair: Pair, events: &mut Events) {
        let mut gone = take(&mut self.texts_written);
        for event in events.iter_mut() {
            if let Ok(StreamEvent::Text(text)) = event {
                *event = Ok(StreamEvent::Reasoning(take(text)));
                gone -= 1;
            }
        }
        if gone > 0 {
            events.push_front(Ok(StreamEvent::TextWasReasoning));
        }
        events.push_back(Ok(StreamEvent::ReasoningSealed(json!({"tags": pair}))));
        self.in_text = false;
        self.starts_in_thought.set(true);
    }

    fn pass(&mut self, text: &str, events: &mut Events) {
        match text.rsplit_once('\n') {
            Some((_, last)) => last.clone_into(&mut self.line),
            None => self.line.push_str(text),
        }
        if let Some(thought) = &mut self.thought {
            let shown = if thought.text.trim_start().is_empty() { text.trim_start() } else { text };
            // Only a tag amid text may have to be given back just as it came.
            thought.text.push_str(if thought.opened == Opened::AmidText && thought.text.is_empty() {
                text
            } else {
                shown
            });
            events.extend((!shown.is_empty()).then(|| Ok(StreamEvent::Reasoning(shown.to_owned()))));
        } else if !self.in_text && text.trim_start().is_empty() {
            self.gap.push_str(text);
        } else if !text.is_empty() {
            let mut text = take(&mut self.gap) + text;
            if self.has_reasoned && self.texts_written == 0 {
                text = text.trim_start().to_owned();
            }
            events.push_back(Ok(StreamEvent::Text(text)));
            (self.in_text, self.texts_written) = (true, self.texts_written + 1);
        }
    }
}

/// Whether what follows this start of a line goes on with a sentence, a quotation or an item of a list.
fn is_mid_sentence(line: &str) -> bool {
    let before_marks = line.trim_end_matches(['"', '\'', '*', '_']);
    let opens_quotation = before_marks.len() < line.len() && before_marks.chars().next_back().is_none_or(|c| c == ' ');
    let is_list_number = line.strip_suffix(". ").is_some_and(|number| number.trim_start().parse::<u8>().is_ok());
    let goes_on = |last: char| last.is_alphanumeric() || ",:;(-*/|“‘（「，：、".contains(last);
    opens_quotation || is_list_number || before_marks.trim_end().ends_with(goes_on)
}

fn ends_in_word(line: &str) -> bool {
    line.trim_end_matches(|last: char| last.is_ascii_punctuation()).ends_with(|last: char| last.is_ascii_alphanumeric())
}

/// The seal holds the tags that the reasoning goes back in. With none, it does not go back.
fn seal(reasoning: &str, tags: &[&str], events: &mut Events) {
    if !reasoning.trim().is_empty() {
        events.push_back(Ok(StreamEvent::ReasoningSealed(json!({"tags": tags}))));
    }
}

/// Follows Markdown's backticks, between which a tag is being talked about.
#[derive(Default)]
struct Code {
    opened_by: usize,
    run: usize,
}

impl Code {
    /// Takes the next character, and says whether it stands in code.
    fn holds(&mut self, character: char) -> bool {
        if character == '`' {
            self.run += 1;
            return true;
        }
        self.opened_by = match (self.opened_by, take(&mut self.run)) {
            (0, run) => run,
            (opened_by, run) if run >= opened_by => 0,
            (opened_by, _) => opened_by,
        };
        // Only a fence lasts beyond its line.
        if character == '\n' && self.opened_by < 3 {
            self.opened_by = 0;
        }
        self.opened_by > 0
    }
}
