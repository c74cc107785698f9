//! Takes secrets out of what is meant to be shown to others.

use secrecy::ExposeSecret;
use serde_json::{Map, Value};

use crate::files;
use crate::runtime::Runtime;

const MASK: &str = "[masked]";
/// Whatever is under a key that contains one of these may be a credential, though it is not in `secrets.env`.
const SUSPECT: [&str; 8] = ["key", "token", "pass", "auth", "header", "cookie", "credential", "secret"];
/// Masking shorter values would riddle the text, and so give them away.
const SHORTEST: usize = 4;

/// A URL's user, password and query.
fn mask_urls(text: &str) -> String {
    let mask = |word: &str| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        let (rest, query) = rest.split_once('?').map_or((rest, String::new()), |(rest, _)| (rest, format!("?{MASK} ")));
        let at = rest.split('/').next().and_then(|authority| authority.rfind('@'));
        format!("{scheme}://{}{query}", at.map_or(rest.into(), |at| format!("{MASK}{}", &rest[at..])))
    };
    text.split_inclusive(char::is_whitespace).map(mask).collect()
}

fn mask(value: &mut Value, secrets: &[String], suspect: bool) {
    match value {
        Value::String(text) if suspect => *text = MASK.into(),
        Value::String(text) => {
            *text = mask_urls(&secrets.iter().fold(text.clone(), |text, secret| text.replace(secret, MASK)))
        }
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
            (name, text.and_then(|text| toml::from_str(&text).ok()).unwrap_or_default())
        };
        ["insula.toml".into()].into_iter().chain(names).map(read).collect()
    }

    pub fn masked(&self, mut value: Value) -> Value {
        let stored = self.secret_names().into_iter().filter_map(|name| self.shared.secrets.get(&name));
        let mut secrets: Vec<String> =
            stored.chain(self.home().token()).map(|one| one.expose_secret().into()).collect();
        let providers = self.home().settings().into_iter().flat_map(|settings| settings.providers.into_values());
        secrets.extend(providers.filter_map(|provider| std::env::var(provider.secret?).ok()));
        secrets.retain(|secret| secret.len() >= SHORTEST);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        mask(&mut value, &secrets, false);
        value
    }
}
