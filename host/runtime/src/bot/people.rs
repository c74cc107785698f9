//! Which conversations are one person's, by the operator's links.

use std::collections::{BTreeMap, HashMap, HashSet};

use insula_core::ConversationId;

pub(super) struct People {
    /// Each link under both its ends.
    neighbours: HashMap<ConversationId, Vec<ConversationId>>,
}

impl People {
    pub fn by(links: &BTreeMap<ConversationId, ConversationId>) -> Self {
        let mut neighbours = HashMap::<_, Vec<_>>::new();
        for (one, other) in links.iter().flat_map(|(from, into)| [(from, into), (into, from)]) {
            neighbours.entry(one.clone()).or_default().push(other.clone());
        }
        Self { neighbours }
    }

    fn linked_with(&self, id: &ConversationId) -> &[ConversationId] {
        self.neighbours.get(id).map_or(&[], Vec::as_slice)
    }

    /// It, and then the guests that are linked with it, the nearest first. No way leads through `main`.
    pub fn person(&self, id: &ConversationId) -> Vec<ConversationId> {
        let (mut person, mut seen, mut next) = (vec![id.clone()], HashSet::from([id]), 0);
        while let Some(member) = person.get(next).filter(|member| !member.is_main()) {
            let others = self.linked_with(member).iter().filter(|other| !other.is_main() && seen.insert(other));
            person.extend(others.cloned());
            next += 1;
        }
        person
    }

    pub fn is_owner(&self, person: &[ConversationId]) -> bool {
        person.iter().flat_map(|member| self.linked_with(member)).any(ConversationId::is_main)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_person_is_found_from_any_of_their_accounts_and_never_through_main() {
        let id = |text: &str| ConversationId::parse(text).unwrap();
        let links = [("irc:al", "tg:1"), ("web:al", "tg:1"), ("irc:me", "main"), ("tg:me", "main")];
        let people = People::by(&links.into_iter().map(|(from, into)| (id(from), id(into))).collect());
        for (asked, expected, is_owner) in [
            ("tg:1", "tg:1 irc:al web:al", false),
            ("web:al", "web:al tg:1 irc:al", false),
            ("irc:bo", "irc:bo", false),
            ("irc:me", "irc:me", true),
            ("main", "main", false),
        ] {
            let person = people.person(&id(asked));
            assert_eq!(person, Vec::from_iter(expected.split(' ').map(id)));
            assert_eq!(people.is_owner(&person), is_owner, "{asked}");
        }
    }
}
