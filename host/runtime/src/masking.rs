//! Takes secrets out of what is meant to be shown to others.

use insula_sandbox::{MASK, mask_secrets};
use secrecy::ExposeSecret;
use serde_json::{Map, Value};

use crate::files;
use crate::runtime::Runtime;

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

fn mask(value: &mut Value, secrets: &[String], suspect: bool) {
    match value {
        Value::String(text) if suspect => *text = MASK.into(),
        Value::String(text) => *text = mask_urls(&mask_secrets(text.clone(), secrets.iter().map(String::as_str))),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, secrets, suspect)),
        Value::Object(members) => members.iter_mut().for_each(|(key, member)| {
            mask(member, secrets, suspect || SUSPECT.iter().any(|word| key.to_lowercase().contains(word)));
        }),
        _ => {}
    }
}

impl Runtime {
    /// Each settings file by its path in the home, without its comments.
    pub fn settings_files(&self) -> Map<String, Value> {
        let names = self.bots().into_keys().map(|bot| format!("bots/{bot}/bot.toml"));
        let read = |name: String| {
            let text = files::read_text(&self.home().path().join(&name)).ok().flatten();
            (name, toml::from_str(&text.unwrap_or_default()).unwrap_or_else(|_| "This file is not TOML.".into()))
        };
        ["insula.toml".into()].into_iter().chain(names).map(read).collect()
    }

    pub fn masked(&self, mut value: Value) -> Value {
        let stored = self.secret_names().into_iter().filter_map(|name| self.shared.secrets.get(&name));
        let mut secrets: Vec<String> =
            stored.chain(self.home().token()).map(|one| one.expose_secret().into()).collect();
        let providers = self.home().settings().into_iter().flat_map(|settings| settings.providers.into_values());
        secrets.extend(providers.filter_map(|provider| std::env::var(provider.secret?).ok()));
        mask(&mut value, &secrets, false);
        value
    }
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
        mask(&mut settings, &[], false);
        assert_eq!(settings, json!({ "command": "npx", "arguments": [MASK, MASK], "environment": { "PAT": MASK } }));
    }
}
