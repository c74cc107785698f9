//! The newest things that went wrong without ending the connection. They are kept in memory.

use std::cell::RefCell;

use insula_sdk::text::{shorten, stamp};
use insula_sdk::{Badge, Instant, Tone, clock, mount};

use crate::{Text, text};

const KEPT: usize = 10;
const CHARS: usize = 400;

struct Trouble {
    what: Text,
    latest: Instant,
    count: u64,
}

/// For the log, which outlasts the erasing of a conversation.
fn without_quotations(text: &str) -> String {
    let (mut rest, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        rest.push(c);
        if c == '"' {
            let mut is_escaped = false;
            for c in chars.by_ref() {
                if c == '"' && !is_escaped {
                    break;
                }
                is_escaped = c == '\\' && !is_escaped;
            }
            rest += "…\"";
        }
    }
    rest
}

#[derive(Default)]
pub struct Troubles(RefCell<Vec<Trouble>>);

impl Troubles {
    pub fn add(&self, what: Text) {
        let what = Text { english: shorten(&what.english, CHARS), chinese: shorten(&what.chinese, CHARS) };
        let mut all = self.0.borrow_mut();
        let earlier = all.iter().position(|known| known.what == what).map_or(0, |place| all.remove(place).count);
        if earlier == 0 {
            log::warn!("{}", without_quotations(&what.english));
        }
        all.insert(0, Trouble { what, latest: clock::now(), count: earlier + 1 });
        all.truncate(KEPT);
        mount::page_changed();
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
        mount::page_changed();
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn badges(&self, language: &str) -> Vec<Badge> {
        let badge = |Trouble { what, latest, count }: &Trouble| {
            let time = stamp(*latest);
            let repeats = if *count > 1 { format!(" (×{count})") } else { String::new() };
            let label = text!("Problem at {time}{repeats}", "问题 {time}{repeats}").pick(language);
            Badge { label, value: what.pick(language), tone: Tone::Off }
        };
        self.0.borrow().iter().map(badge).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_log_gets_nothing_that_was_quoted() {
        let logged = super::without_quotations(r#"by "a \" b \\" (id 7): "cut sho"#);
        assert_eq!(logged, r#"by "…" (id 7): "…""#);
    }
}
