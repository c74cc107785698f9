//! Tells credentials from ordinary words, where people write them outside `secrets.env`.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::known::SHORTEST;

/// How the name of a credential ends.
const NAMES: &[&str] = &[
    "key",
    "token",
    "secret",
    "pass",
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "auth",
    "authorization",
    "cookie",
    "credential",
    "signature",
];
/// The same, but only as a word of their own.
const SHORT_NAMES: &[&str] = &["pat", "pw", "sig"];
/// These end like one and name none. Without `_` and `-`.
const HARMLESS_NAMES: &[&str] =
    &["tokens", "bypass", "cachekey", "hotkey", "primarykey", "projectkey", "publickey", "sortkey", "spacekey"];
/// Settings that hand free text on to a program or a server.
const CARRIERS: &[&str] = &["args", "arguments", "command", "env", "environment", "extra_body"];
const HARMLESS_HEADERS: &[&str] =
    &["accept", "-beta", "-encoding", "-language", "-provider", "referer", "-title", "user-agent", "-version"];
const SCHEMES: &[&str] = &["basic", "bearer"];
const KEY_PREFIXES: &[&str] = &["sk-", "sk_", "ghp_", "github_pat_", "glpat-", "hf_", "xoxb-", "xoxp-"];
/// What people write where a key is demanded and none is needed.
const PLACEHOLDERS: &[&str] = &[
    "true",
    "false",
    "none",
    "null",
    "empty",
    "dummy",
    "test",
    "ollama",
    "lm-studio",
    "default",
    "disabled",
    "enabled",
    "required",
    "optional",
    "basic",
    "bearer",
];
/// Passwords that examples and images come with. They are everyday words too, and masking those would give them away.
const STOCK_PASSWORDS: &[&str] = &["changeme", "example", "password", "postgres", "secret"];
/// Of a value that is all letters, and is not surely a secret.
const SHORTEST_WORD: usize = 6;
/// Of a header's value, and of a line of a secret.
const SHORTEST_PART: usize = 8;

fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let last_word = name.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or(name);
    let ends_with = |end: &&str| name.ends_with(*end) || name.strip_suffix('s').is_some_and(|one| one.ends_with(*end));
    let joined = name.replace(['_', '-'], "");
    let is_harmless = HARMLESS_NAMES.iter().any(|end| joined.ends_with(end));
    (NAMES.iter().any(ends_with) && !is_harmless) || SHORT_NAMES.contains(&last_word)
}

fn is_credential_flag(word: &str) -> bool {
    word.starts_with('-') && !word.contains(['=', ':', ' ']) && !word.starts_with("--no-") && names_a_credential(word)
}

fn looks_like_a_key(word: &str) -> bool {
    let is_random = |run: &str| {
        let has = |kind: fn(&u8) -> bool| run.as_bytes().iter().any(kind);
        (run.len() >= 12 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic))
            || (run.len() >= 20 && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase))
    };
    let is_uuid = word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_uuid
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || (word.len() >= 16 && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix)))
}

/// As in `--ssh-key /etc/ssh/id`. A key in base64 can start with a slash too, but has many capitals.
fn looks_like_a_path(value: &str) -> bool {
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    let is_absolute = value.strip_prefix('/').is_some_and(|rest| rest.contains('/'));
    let is_relative = ["./", "../", "~/"].iter().any(|start| value.starts_with(start));
    (is_absolute || is_relative) && capitals * 4 < value.len() && !looks_like_a_key(value)
}

fn is_marked_secret(schema: &Value) -> bool {
    schema["writeOnly"] == true || schema["format"] == "password"
}

/// What a setting's name, or that of a table around it, says of its value.
#[derive(Clone, Copy)]
enum Place {
    Ordinary,
    Carrier,
    Header,
    Credential,
}

impl Place {
    fn of_member(self, name: &str, schema: &Value) -> Self {
        let name = name.to_ascii_lowercase();
        match self {
            _ if is_marked_secret(schema) => Self::Credential,
            _ if names_a_credential(&name) => Self::Credential,
            // Such as `auth = { user = "bot", password = "…" }`.
            Self::Credential => Self::Carrier,
            Self::Header if HARMLESS_HEADERS.iter().any(|end| name.ends_with(end)) => Self::Carrier,
            _ if name.ends_with("headers") => Self::Header,
            _ if CARRIERS.contains(&name.as_str()) => Self::Carrier,
            around => around,
        }
    }
}

#[derive(Default)]
pub struct Suspects(Vec<String>);

impl IntoIterator for Suspects {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Suspects {
    /// With the parts of it that may be quoted alone.
    pub fn of_secret(secret: &str) -> Self {
        let mut suspects = Self::in_text(secret);
        suspects.add(secret);
        secret.lines().filter(|line| line.trim().len() >= SHORTEST_PART).for_each(|line| suspects.add(line));
        suspects
    }

    pub fn in_settings(settings: &Value, schema: Option<&Value>) -> Self {
        let mut suspects = Self::default();
        suspects.search(settings, schema.unwrap_or(&Value::Null), Place::Ordinary);
        suspects
    }

    pub fn in_text(text: &str) -> Self {
        let mut suspects = Self::default();
        suspects.search_text(text, Place::Carrier);
        suspects
    }

    fn add(&mut self, value: &str) {
        let value = value.trim();
        if value.len() >= SHORTEST && !PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(value)) {
            self.0.push(value.into());
        }
    }

    fn add_named(&mut self, value: &str) {
        let value = value.trim().trim_matches(['"', '\'']);
        let is_short_word = value.len() < SHORTEST_WORD && value.chars().all(|c| c.is_ascii_alphabetic());
        if !is_short_word && !STOCK_PASSWORDS.contains(&value) && !looks_like_a_path(value) {
            self.add(value);
        }
    }

    fn search(&mut self, value: &Value, schema: &Value, place: Place) {
        match value {
            Value::String(text) => self.search_text(text, place),
            Value::Array(items) => {
                let (schema, mut after_flag) = (&schema["items"], false);
                let place = if is_marked_secret(schema) { Place::Credential } else { place };
                for item in items {
                    let text = item.as_str().unwrap_or_default();
                    let is_its_value = after_flag && !text.starts_with("--");
                    self.search(item, schema, if is_its_value { Place::Credential } else { place });
                    after_flag = is_credential_flag(text);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    let schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                    self.search(member, schema, place.of_member(name, schema));
                }
            }
            _ => {}
        }
    }

    fn search_text(&mut self, text: &str, place: Place) {
        text.split(|c: char| c.is_whitespace() || c == '"').for_each(|word| self.search_url(word));
        match place {
            Place::Ordinary => return,
            Place::Credential => self.add_named(text),
            Place::Header if text.len() >= SHORTEST_PART => self.add(text),
            Place::Header | Place::Carrier => {}
        }
        // The value may hold spaces or commas, at which the words below end.
        if let Some((name, value)) = text.split_once(['=', ':'])
            && names_a_credential(name)
        {
            self.add_named(value);
        }
        let (mut previous, mut is_value) = ("", false);
        for word in text.split(|c: char| c.is_whitespace() || "\"'`,;{}[]".contains(c)).filter(|word| !word.is_empty())
        {
            is_value = match word {
                "=" | ":" => names_a_credential(previous),
                _ if SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word)) => true,
                _ if is_value && !word.starts_with("--") => {
                    self.add_named(word);
                    false
                }
                _ => self.search_word(word),
            };
            previous = word;
        }
    }

    /// Returns whether the next word is the value of a credential.
    fn search_word(&mut self, word: &str) -> bool {
        if word.contains("://") {
            return false;
        }
        let mut rest = word;
        while let Some((name, value)) = rest.split_once(['=', ':']) {
            if names_a_credential(name) {
                self.add_named(value);
                return value.is_empty();
            }
            rest = value;
        }
        let is_path = |part: &&str| part.starts_with(['/', '.', '~']);
        word.split(['=', ':']).filter(|part| !is_path(part) && looks_like_a_key(part)).for_each(|part| self.add(part));
        is_credential_flag(word)
    }

    fn search_url(&mut self, word: &str) {
        let Some((before, _)) = word.split_once("://") else { return };
        let start = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '+').len();
        let Ok(url) = Url::parse(&word[start..]) else { return };
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        if let Some(password) = url.password().filter(|password| *password != url.username()) {
            self.add_named(&decoded(password));
        }
        let parts = url.path().split('/').chain([url.username()]).chain(url.fragment()).map(decoded);
        parts.filter(|part| looks_like_a_key(part)).for_each(|part| self.add(&part));
        for (name, value) in url.query_pairs() {
            if names_a_credential(&name) || looks_like_a_key(&value) {
                self.add_named(&value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_found_where_people_write_them() {
        for (settings, secret) in [
            (json!({ "arguments": ["--api-key=sk-X"] }), "sk-X"),
            (json!({ "arguments": ["--password", "two words, and more"] }), "two words, and more"),
            (json!({ "arguments": ["-c", "serve --token abc-123 --stdio"] }), "abc-123"),
            (json!({ "arguments": ["--header", "Authorization: Bearer abc-123"] }), "abc-123"),
            (json!({ "arguments": ["--env=GITHUB_PAT=abc-123"] }), "abc-123"),
            (json!({ "arguments": ["serve", "9fK2mQ7xLp04Zr"] }), "9fK2mQ7xLp04Zr"),
            (json!({ "arguments": ["--db=postgres://me:p%40ss-word@db/app"] }), "p@ss-word"),
            (json!({ "environment": { "SERVICE_TOKEN": "sunshine" } }), "sunshine"),
            (json!({ "headers": { "X-Gateway": "let-me-through" } }), "let-me-through"),
            (json!({ "headers": "X-Api-Key: sk-X" }), "sk-X"),
            (json!({ "feeds": [{ "url": "https://a.example/rss?token=abc-123" }] }), "abc-123"),
            (json!({ "url": "https://a.example/mcp/9fK2mQ7xLp04Zr/sse" }), "9fK2mQ7xLp04Zr"),
            (json!({ "pin": "4711" }), "4711"),
            (json!({ "environment": { "ACCESS_KEY": "/wJalrXUtn/K7MDENG/bPxRfiCY" } }), "/wJalrXUtn/K7MDENG/bPxRfiCY"),
        ] {
            let schema = json!({ "properties": { "pin": { "writeOnly": true } } });
            let found = Suspects::in_settings(&settings, Some(&schema)).0;
            assert!(found.iter().any(|found| found == secret), "{settings}: {found:?}");
        }
    }

    #[test]
    fn ordinary_words_are_not() {
        let settings = json!({
            "command": "npx",
            "arguments": ["-y", "@modelcontextprotocol/server-filesystem@2025.8.21", "/tmp/a1b2c3d4e5f6g7", "--no-auth", "stdio-mode", "--auth", "none"],
            "environment": { "NODE_ENV": "production", "USE_AUTH": "true", "MAX_TOKENS": "4096", "MODEL": "claude-sonnet-4-20250514" },
            "headers": { "X-Title": "Insula at home", "anthropic-beta": "prompt-caching" },
            "key_name": "API_KEY",
            "about": "The key: answer quickly. See https://docs.example/getting-started?page=2",
        });
        assert_eq!(Suspects::in_settings(&settings, None).0, Vec::<String>::new());
        assert_eq!(Suspects::of_secret("ollama").0, Vec::<String>::new());
    }

    #[test]
    fn a_line_that_does_not_parse_is_searched() {
        assert!(Suspects::in_text("headers = { api_key = abc-123").0.contains(&"abc-123".into()));
    }
}
