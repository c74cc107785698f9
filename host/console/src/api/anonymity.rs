//! Takes guests' ids out of a report that is meant for others. An id is often a person's account or address.

use std::collections::BTreeSet;

use insula_core::ConversationId;
use serde_json::Value;

fn is_of_an_id(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._@~:".contains(c)
}

/// Without knowing the mounts, a grant's id or a host and port would be taken for one too.
fn anonymous(word: &str, mounts: &BTreeSet<String>) -> Option<String> {
    let id = word.trim_end_matches([':', '.']);
    let (router, _) = id.split_once(':').filter(|_| ConversationId::parse(id).is_ok())?;
    let mount = router.split('.').next()?;
    mounts.contains(mount).then(|| format!("{router}:[guest]{}", &word[id.len()..]))
}

fn anonymous_text(mut rest: &str, mounts: &BTreeSet<String>) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(start) = rest.find(is_of_an_id) {
        let (before, onward) = rest.split_at(start);
        let (word, after) = onward.split_at(onward.find(|c| !is_of_an_id(c)).unwrap_or(onward.len()));
        text.extend([before, anonymous(word, mounts).as_deref().unwrap_or(word)]);
        rest = after;
    }
    text + rest
}

pub fn hide_guests(report: &mut Value, mounts: &BTreeSet<String>) {
    match report {
        Value::String(text) => *text = anonymous_text(text, mounts),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_guests(item, mounts)),
        Value::Object(members) => members.values_mut().for_each(|member| hide_guests(member, mounts)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::hide_guests;

    #[test]
    fn only_ids_of_the_mounts_guests_are_hidden() {
        for (text, hidden) in [
            ("irc:ann got no answer", "irc:[guest] got no answer"),
            ("在irc:~23tea: it failed (irc.other:a@b.c).", "在irc:[guest]: it failed (irc.other:[guest])."),
            ("It was irc:ann.", "It was irc:[guest]."),
            ("irc: secret:token at localhost:6667, irc://host", "irc: secret:token at localhost:6667, irc://host"),
        ] {
            let mut report = json!({ "alarms": [{ "message": text }] });
            hide_guests(&mut report, &["irc".to_owned()].into());
            assert_eq!(report["alarms"][0]["message"], hidden);
        }
    }
}
