//! The text of `secrets.env`.

use std::collections::BTreeMap;

use insula_core::{Error, Result, limits};
use insula_masking::unwrap_pasted;
use secrecy::{ExposeSecret, SecretString};

const VALUE_BYTES: usize = 64 << 10;

/// By full name. None deletes it.
pub(crate) type SecretChange = (String, Option<SecretString>);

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

/// By name. From now on each value is masked. `place` is what an error calls the text.
pub(crate) fn parse_secrets(place: &str, text: &str) -> Result<BTreeMap<String, SecretString>> {
    parse_new_secrets(place, text, |_, _| false)
}

/// The same, where it is known of some names that their value `is_masked` already.
pub(super) fn parse_new_secrets(
    place: &str,
    text: &str,
    is_masked: impl Fn(&str, &str) -> bool,
) -> Result<BTreeMap<String, SecretString>> {
    // Before any error, so that a bad line does not leave the others unmasked.
    let good = text.lines().filter_map(|line| parse_line(line).ok()?);
    good.filter(|(name, value)| !is_masked(name, value)).for_each(|(_, value)| insula_masking::remember(&value));
    let mut values = BTreeMap::new();
    for (index, line) in text.lines().enumerate() {
        let fault = |why| Error::invalid(format!("{place}, line {}: {why}", index + 1));
        let entry = parse_line(line).map_err(fault)?.filter(|(_, value)| !value.is_empty());
        values.extend(entry.map(|(name, value)| (name.to_owned(), value.into())));
    }
    Ok(values)
}

/// Other lines and comments stay.
pub(super) fn with_changes(text: &str, changes: &[SecretChange]) -> Result<String> {
    let is_changed =
        |line: &&str| matches!(parse_line(line), Ok(Some((name, _))) if changes.iter().any(|change| change.0 == name));
    let mut text: String = text.lines().filter(|line| !is_changed(line)).flat_map(|line| [line, "\n"]).collect();
    for (name, value) in changes {
        let Some(value) = value.as_ref().map(|value| unwrap_pasted(value.expose_secret())) else { continue };
        limits::fits("a secret", value.len(), VALUE_BYTES)?;
        if !is_name(name) || value.is_empty() {
            return Err(Error::invalid("a secret needs a value, and a name made of letters, digits, `_`, `-` and `.`"));
        }
        let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/+=".contains(c));
        text += &format!("{name}={}\n", if is_plain { value } else { serde_json::Value::from(value).to_string() });
    }
    Ok(text)
}
