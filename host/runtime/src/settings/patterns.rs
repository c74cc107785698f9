//! Says in words where a text parts ways with a regular expression, which most operators cannot read.

use std::collections::{HashSet, VecDeque};
use std::ops::RangeInclusive;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;

/// The characters that are proposed.
const PRINTABLE: RangeInclusive<char> = ' '..='~';
const MOST_LISTED: usize = 6;
/// Bounds the search for a way to finish a text.
const MOST_STATES: usize = 2000;
const LONGEST_LITERAL: usize = 40;

struct Automaton {
    dfa: DFA,
    cache: Cache,
}

impl Automaton {
    /// None for what only backtracking can match, such as a look-ahead.
    fn new(pattern: &str) -> Option<Self> {
        // Clearing the cache would void the states that are held here.
        let config = DFA::config().minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build(&jsonschema_regex::to_rust_regex(pattern).ok()?).ok()?;
        Some(Self { cache: dfa.create_cache(), dfa })
    }

    /// None if no match goes on this way.
    fn step(&mut self, state: LazyStateID, next: char) -> Option<LazyStateID> {
        next.encode_utf8(&mut [0; 4]).bytes().try_fold(state, |state, byte| {
            self.dfa.next_state(&mut self.cache, state, byte).ok().filter(|state| !state.is_dead() && !state.is_quit())
        })
    }

    fn can_end(&mut self, state: LazyStateID) -> bool {
        self.dfa.next_eoi_state(&mut self.cache, state).is_ok_and(|end| end.is_match())
    }

    fn steps(&mut self, state: LazyStateID) -> Vec<(char, LazyStateID)> {
        PRINTABLE.filter_map(|next| Some((next, self.step(state, next)?))).collect()
    }

    /// The first steps of the shortest ways to a match.
    fn steps_to_an_end(&mut self, state: LazyStateID) -> Vec<(char, LazyStateID)> {
        let mut steps = self.steps(state);
        let targets: HashSet<LazyStateID> = steps.iter().map(|(_, target)| *target).collect();
        let distances: Vec<_> =
            targets.into_iter().filter_map(|target| Some((target, self.distance_to_an_end(target)?))).collect();
        let shortest = distances.iter().map(|(_, distance)| *distance).min().unwrap_or_default();
        steps.retain(|(_, target)| distances.contains(&(*target, shortest)));
        steps
    }

    fn distance_to_an_end(&mut self, from: LazyStateID) -> Option<usize> {
        let (mut seen, mut queue) = (HashSet::from([from]), VecDeque::from([(from, 0)]));
        while let Some((state, distance)) = queue.pop_front().filter(|_| seen.len() < MOST_STATES) {
            if self.can_end(state) {
                return Some(distance);
            }
            let new = self.steps(state).into_iter().filter(|(_, next)| seen.insert(*next));
            queue.extend(new.map(|(_, next)| (next, distance + 1)));
        }
        None
    }

    /// With all that has to follow it.
    fn literal(&mut self, (first, mut state): (char, LazyStateID)) -> String {
        let mut text = String::from(first);
        while text.len() < LONGEST_LITERAL
            && !self.can_end(state)
            && let [(next, after)] = self.steps(state)[..]
        {
            text.push(next);
            state = after;
        }
        format!("{text:?}")
    }

    /// None if they are too many to name.
    fn name(&mut self, steps: &[(char, LazyStateID)]) -> Option<String> {
        let characters: String = steps.iter().map(|(next, _)| *next).collect();
        let are = |kind: fn(&char) -> bool| characters == PRINTABLE.filter(kind).collect::<String>();
        if (1..=MOST_LISTED).contains(&steps.len()) {
            return Some(Vec::from_iter(steps.iter().map(|step| self.literal(*step))).join(" / "));
        }
        let kinds = [
            (are(char::is_ascii_digit), "a digit"),
            (are(char::is_ascii_lowercase), "a lower-case letter"),
            (are(char::is_ascii_uppercase), "a capital letter"),
            (are(char::is_ascii_alphabetic), "a letter"),
            (are(char::is_ascii_alphanumeric), "a letter or a digit"),
        ];
        kinds.into_iter().find(|(fits, _)| *fits).map(|(_, name)| name.into())
    }
}

/// For a text that does not match. It quotes one of its characters at most.
pub(crate) fn mismatch(pattern: &str, text: &str) -> Option<String> {
    let mut automaton = Automaton::new(pattern)?;
    let mut state = automaton.dfa.start_state(&mut automaton.cache, &start::Config::new()).ok()?;
    for (before, found) in text.chars().enumerate() {
        if let Some(next) = automaton.step(state, found) {
            state = next;
            continue;
        }
        let (steps, place) = (automaton.steps(state), before + 1);
        return Some(match automaton.name(&steps) {
            _ if found.is_whitespace() => format!("character {place} cannot be a space or a line break"),
            Some(wanted) if before == 0 => format!("it must begin with {wanted}"),
            Some(wanted) => format!("character {place} must be {wanted}"),
            None if steps.is_empty() && automaton.can_end(state) => format!("it must end after character {before}"),
            None => format!("character {place} cannot be {:?}", found.to_string()),
        });
    }
    let steps = automaton.steps_to_an_end(state);
    match automaton.name(&steps) {
        Some(wanted) => Some(format!("it lacks {wanted} and what belongs with that")),
        None if text.is_empty() => Some("it cannot be empty".into()),
        None => (!steps.is_empty()).then(|| "it ends too soon".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mismatch_is_told_in_words() {
        let address = r"^[^\s/]+:[0-9]{1,5}$";
        for (pattern, text, words) in [
            (address, "irc.example.org", r#"it lacks ":" and what belongs with that"#),
            (address, "irc.example.org:", "it lacks a digit and what belongs with that"),
            (address, "ircs://example.org", r#"character 6 cannot be "/""#),
            (address, "主机 名:1", "character 3 cannot be a space or a line break"),
            (address, "", "it cannot be empty"),
            (r"^[#&+!][^\s,]{0,63}$", "room", r##"it must begin with "!" / "#" / "&" / "+""##),
            (r"^(https?://\S+)?$", "example.org", r#"it must begin with "http""#),
            (r"^https?://\S+$", "http:/x", r#"character 7 must be "/""#),
            (r"^\d+$", "12a", "character 3 must be a digit"),
            (r"^\d+$", "１２", "it must begin with a digit"),
            ("^[a-z]{2}$", "abc", "it must end after character 2"),
            ("^.{8,}$", "short", "it ends too soon"),
            ("[A-Z]", "quiet", "it lacks a capital letter and what belongs with that"),
        ] {
            assert_eq!(mismatch(pattern, text).as_deref(), Some(words), "{text:?} against {pattern}");
        }
        assert_eq!(mismatch("^(?!admin)", "admin"), None);
    }
}
