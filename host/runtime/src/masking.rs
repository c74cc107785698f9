//! Finds the secrets in a home's files, and makes a report fit to be shown to others.

use insula_masking::{MASK, mask_json, remember, remember_settings};
use secrecy::ExposeSecret;
use serde_json::{Map, Value};

use crate::catalog::{Entry, Vault};
use crate::home::Home;

/// Whatever is under a key that contains one of these may be a credential, though it is not in `secrets.env`.
const SUSPECT: [&str; 12] =
    ["key", "token", "pass", "pwd", "auth", "header", "cookie", "credential", "secret", "env", "args", "argument"];

/// All of a URL but its scheme, host and port: hooks and private feeds carry their keys in the path.
fn mask_urls(text: &str) -> String {
    let mask = |piece: &str| {
        let word = piece.trim_end();
        let Some((scheme, rest)) = word.split_once("://") else { return piece.to_owned() };
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        // A password may hold a slash, and a list may join URLs with a comma. Then no part is surely a host.
        let shown = match authority.rsplit_once('@') {
            _ if tail.contains('@') => String::new(),
            Some((_, host)) => format!("{MASK}@{host}"),
            None => authority.into(),
        };
        let tail = if tail.len() > 1 { format!("{}{MASK}", &tail[..1]) } else { tail.into() };
        format!("{scheme}://{shown}{tail}{}", &piece[word.len()..])
    };
    text.split_inclusive(char::is_whitespace).map(mask).collect()
}

fn mask(value: &mut Value, suspect: bool) {
    match value {
        Value::String(text) if suspect => *text = MASK.into(),
        Value::String(text) => *text = mask_urls(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, suspect)),
        Value::Object(members) => members.iter_mut().for_each(|(key, member)| {
            mask(member, suspect || SUSPECT.iter().any(|word| key.to_lowercase().contains(word)));
        }),
        _ => {}
    }
}

/// Each settings file by its path in the home, without its comments.
pub(crate) fn settings_files(home: &Home) -> Map<String, Value> {
    let catalog = home.catalog();
    let read = |entry: Entry<'_>| -> Value {
        toml::from_str(&catalog.text(entry).unwrap_or_default()).unwrap_or_else(|_| "This file is not TOML.".into())
    };
    let bots = catalog.bots().into_iter().map(|bot| (format!("bots/{bot}/bot.toml"), read(Entry::Bot(&bot))));
    [("insula.toml".into(), read(Entry::Host))].into_iter().chain(bots).collect()
}

/// Takes note of all that the home's files hold, also in settings that are not in force. Blocks.
pub(crate) fn remember_home(home: &Home) {
    let _good_lines_count = Vault::new(home.catalog().clone()).reload();
    home.token().iter().for_each(|token| remember(token.expose_secret()));
    let entries = |table: &Value| table.as_object().cloned().unwrap_or_default().into_values();
    for file in settings_files(home).values() {
        for mut provider in entries(&file["providers"]) {
            let name = provider.as_object_mut().and_then(|provider| provider.remove("secret"));
            name.and_then(|name| std::env::var(name.as_str()?).ok()).iter().for_each(|key| remember(key));
            remember_settings(&provider, None);
        }
        for mount in entries(&file["worlds"]).chain([file["persona"].clone()]) {
            remember_settings(&mount["config"], None);
        }
    }
}

/// Beside the known secrets, this masks whatever might be one, at the cost of much that is not. Blocks.
pub(crate) fn masked(home: &Home, mut value: Value) -> Value {
    remember_home(home);
    mask_json(&mut value);
    mask(&mut value, false);
    value
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_url_keeps_its_host_alone() {
        for (text, masked) in [
            ("at https://a.example/mcp/KEY\nnext", "at https://a.example/[masked]\nnext"),
            ("https://u:KEY@a.example:8443?k=KEY", "https://[masked]@a.example:8443?[masked]"),
            ("http://a/x,postgres://u:KEY@h", "http:///[masked]"),
            ("postgres://u:KEY/KEY@h", "postgres:///[masked]"),
            ("http://127.0.0.1:80/", "http://127.0.0.1:80/"),
        ] {
            assert_eq!(mask_urls(text), masked);
        }
    }

    #[test]
    fn a_command_keeps_neither_arguments_nor_environment() {
        let mut settings =
            json!({ "command": "npx", "arguments": ["--api-key", "KEY"], "environment": { "PAT": "KEY" } });
        mask(&mut settings, false);
        assert_eq!(settings, json!({ "command": "npx", "arguments": [MASK, MASK], "environment": { "PAT": MASK } }));
    }
}
