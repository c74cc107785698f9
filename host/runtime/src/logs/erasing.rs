//! Tells which lines of the log are about a bot's guests.

use std::collections::HashSet;

use insula_core::ConversationId;

use super::line::LogLine;

/// A shorter name or key would be found in lines that have nothing to do with the guest.
const SHORTEST_WORD: usize = 3;

pub(crate) struct Mentions {
    bot: String,
    ids: HashSet<String>,
    /// A mount, and what it calls one of the guests.
    words: Vec<(String, String)>,
}

fn holds_word(text: &str, word: &str) -> bool {
    let is_edge = |neighbour: Option<char>| !neighbour.is_some_and(|c| c.is_ascii_alphanumeric());
    text.match_indices(word)
        .any(|(at, _)| is_edge(text[..at].chars().next_back()) && is_edge(text[at + word.len()..].chars().next()))
}

impl Mentions {
    /// The lines that were written for these conversations, or hold one's id.
    pub fn of<'a>(bot: &str, guests: impl IntoIterator<Item = &'a ConversationId>) -> Self {
        Self { bot: bot.into(), ids: guests.into_iter().map(ToString::to_string).collect(), words: Vec::new() }
    }

    /// Also those in which the World that routed a guest gives their key or name. It knows no id.
    pub fn add_name(&mut self, guest: &ConversationId, name: &str) {
        let Some((router, key)) = guest.router_and_key() else { return };
        let mount = router.split('.').next().unwrap_or(router);
        let words = [key, name.to_owned()].into_iter().filter(|word| word.len() >= SHORTEST_WORD);
        self.words.extend(words.map(|word| (mount.to_owned(), word)));
    }

    pub(super) fn include(&self, line: &LogLine) -> bool {
        let names =
            |(mount, word): &(String, String)| line.mount.as_ref() == Some(mount) && holds_word(&line.message, word);
        line.bot.as_ref().is_none_or(|bot| *bot == self.bot)
            && (line.conversation.as_ref().is_some_and(|id| self.ids.contains(id))
                || self.has_id_in(&line.message)
                || self.words.iter().any(names))
    }

    /// Whole ids only, since one can be the start of another.
    pub(super) fn has_id_in(&self, text: &str) -> bool {
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-._@~:".contains(c));
        runs.filter(|run| run.contains(':')).any(|run| {
            let parts: Vec<&str> = run.split(':').collect();
            parts.windows(2).any(|pair| {
                let id = pair.join(":");
                self.ids.contains(&id) || self.ids.contains(id.trim_end_matches('.'))
            })
        })
    }
}
