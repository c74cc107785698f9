//! `secrets.env`: providers' keys under the names that their settings give, and mounts' as `BOT.WORLD.NAME`.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use insula_core::{Error, Result, limits};
use insula_masking::unwrap_pasted;
use insula_sandbox::Secrets;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::files;

const VALUE_BYTES: usize = 64 << 10;
/// A plugin can replace a secret without end, so only this many of the values that it stored stay masked.
const STORED_VALUES_MASKED: usize = 16;

/// By full name. None deletes it.
pub(crate) type SecretChange = (String, Option<SecretString>);

pub(crate) fn exposed(secret: &Option<SecretString>) -> Option<&str> {
    secret.as_ref().map(|secret| secret.expose_secret())
}

pub(crate) struct SecretFile {
    path: PathBuf,
    values: Mutex<BTreeMap<String, SecretString>>,
    /// Held while the file is read and written back.
    editing: Mutex<()>,
    /// What plugins have stored under each name, newest last.
    stored: Mutex<BTreeMap<String, VecDeque<SecretString>>>,
}

fn is_name(name: &str) -> bool {
    (1..=200).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

fn unless_followed(quoted: String, rest: &str) -> Result<String, &'static str> {
    let ends_here = rest.is_empty() || rest.trim_start().starts_with('#');
    ends_here.then_some(quoted).ok_or("something follows its closing quote")
}

/// None for a blank line or a comment. An error never repeats the line, which may hold a key.
fn parse_line(line: &str) -> Result<Option<(&str, String)>, &'static str> {
    let line = line.trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=').ok_or("write it as NAME=value")?;
    let (name, value) = (name.trim(), value.trim());
    if !is_name(name) {
        return Err("a name is made of letters, digits, `_`, `-` and `.`");
    }
    let value: String = match value.chars().next() {
        Some('"') => {
            let mut quoted = serde_json::Deserializer::from_str(value).into_iter();
            let text = quoted.next().and_then(Result::ok);
            unless_followed(
                text.ok_or("its quotes are not closed, or hold a stray backslash")?,
                &value[quoted.byte_offset()..],
            )?
        }
        Some('\'') => {
            let (text, rest) = value[1..].split_once('\'').ok_or("its quotes are not closed")?;
            unless_followed(text.into(), rest)?
        }
        _ => value
            .split([' ', '\t'])
            .take_while(|word| !word.starts_with('#'))
            .collect::<Vec<_>>()
            .join(" ")
            .trim_end()
            .into(),
    };
    // Quotes in the file may be there to keep white space.
    Ok(Some((name, if value.is_ascii() { value } else { unwrap_pasted(&value) })))
}

impl SecretFile {
    pub fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self { path, values: Mutex::default(), editing: Mutex::default(), stored: Mutex::default() })
    }

    /// After an error the values stay as they were.
    pub fn reload(&self) -> Result<()> {
        let _editing = self.editing.lock();
        self.take_in(&files::read_text(&self.path)?.unwrap_or_default())
    }

    fn take_in(&self, text: &str) -> Result<()> {
        // Before any error, so that a bad line does not leave the others unmasked.
        text.lines().filter_map(|line| parse_line(line).ok()?).for_each(|(_, value)| insula_masking::remember(&value));
        let mut values = BTreeMap::new();
        for (index, line) in text.lines().enumerate() {
            let fault = |why| Error::invalid(format!("{}, line {}: {why}", self.path.display(), index + 1));
            let entry = parse_line(line).map_err(fault)?.filter(|(_, value)| !value.is_empty());
            values.extend(entry.map(|(name, value)| (name.to_owned(), value.into())));
        }
        *self.values.lock() = values;
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<SecretString> {
        self.values.lock().get(name).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        self.values.lock().keys().cloned().collect()
    }

    /// For a value from a plugin.
    fn store(&self, name: String, value: SecretString) -> Result<()> {
        self.change(&[(name.clone(), Some(value.clone()))])?;
        let mut stored = self.stored.lock();
        let values = stored.entry(name).or_default();
        values.push_back(value);
        if values.len() > STORED_VALUES_MASKED
            && let Some(oldest) = values.pop_front()
        {
            let current: Vec<_> = self.values.lock().values().cloned().collect();
            let kept = stored.values().flatten().chain(&current).map(|value| value.expose_secret());
            insula_masking::forget(oldest.expose_secret(), kept);
        }
        Ok(())
    }

    /// Sets or, with none, removes each. Other lines and comments stay.
    pub fn change(&self, changes: &[SecretChange]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let _editing = self.editing.lock();
        let text = files::read_text(&self.path)?.unwrap_or_default();
        self.take_in(&text).map_err(|why| Error::conflict(format!("mend the secrets first: {why}")))?;
        let is_changed = |line: &&str| matches!(parse_line(line), Ok(Some((name, _))) if changes.iter().any(|change| change.0 == name));
        let mut text: String = text.lines().filter(|line| !is_changed(line)).flat_map(|line| [line, "\n"]).collect();
        for (name, value) in changes {
            let Some(value) = value.as_ref().map(|value| unwrap_pasted(value.expose_secret())) else { continue };
            limits::fits("a secret", value.len(), VALUE_BYTES)?;
            if !is_name(name) || value.is_empty() {
                return Err(Error::invalid(
                    "a secret needs a value, and a name made of letters, digits, `_`, `-` and `.`",
                ));
            }
            let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/+=".contains(c));
            text += &format!("{name}={}\n", if is_plain { value } else { serde_json::Value::from(value).to_string() });
        }
        files::write(&self.path, &text)?;
        self.take_in(&text)
    }
}

/// The part of the file that one mount can reach.
pub(crate) struct MountSecrets {
    file: Arc<SecretFile>,
    prefix: String,
}

impl MountSecrets {
    pub fn new(file: &Arc<SecretFile>, bot: &str, mount: &str) -> Self {
        Self { file: file.clone(), prefix: format!("{bot}.{mount}.") }
    }

    pub fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn names(&self) -> Vec<String> {
        self.file.names().iter().filter_map(|name| Some(name.strip_prefix(&self.prefix)?.into())).collect()
    }

    /// The changes that would remove them all.
    pub fn removals(&self) -> Vec<SecretChange> {
        self.names().iter().map(|name| (self.full_name(name), None)).collect()
    }

    /// The changes that would make these the same as the others.
    pub fn copy_of(&self, others: &Self) -> Vec<SecretChange> {
        let copies = others.names().into_iter().map(|name| (self.full_name(&name), others.get(&name)));
        self.removals().into_iter().chain(copies).collect()
    }
}

impl Secrets for MountSecrets {
    fn get(&self, name: &str) -> Option<SecretString> {
        self.file.get(&self.full_name(name))
    }

    fn set(&self, name: &str, value: SecretString) -> Result<()> {
        self.file.store(self.full_name(name), value)
    }
}
