//! Reads a settings file with errors that say where and what to do, and edits one without losing its comments.

use std::ops::Range;
use std::path::Path;

use insula_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml_edit::{Document, DocumentMut, Item, Table, TableLike, Value};

use crate::files;

pub(crate) trait Checked: DeserializeOwned {
    /// What the types alone cannot refuse: the path of the table at fault, and why.
    fn check(&self) -> Result<(), (Vec<&str>, String)>;
}

pub(crate) fn closest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |name: &str| strsim::jaro_winkler(&wrong.to_lowercase(), &name.to_lowercase());
    known.into_iter().filter(|name| likeness(name) > 0.8).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

fn fault(path: &Path, text: &str, span: Option<Range<usize>>, message: &str) -> Error {
    let line = span.map(|span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
    let place = line.map(|line| format!(", line {line}")).unwrap_or_default();
    // serde words it as "unknown field `x`, expected one of `a`, `b`".
    let mut quoted = message.split('`').skip(1).step_by(2);
    let meant = quoted
        .next()
        .filter(|_| message.starts_with("unknown"))
        .and_then(|wrong| Some((wrong, closest(wrong, quoted)?)));
    let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
    crate::masking::remember_line(written);
    let message = match meant {
        _ if written.contains(['\u{A0}', '\u{202F}', '\u{3000}']) && !message.starts_with("invalid type") => {
            "it holds a no-break space; type an ordinary one in its place".into()
        }
        _ if written.trim_start().starts_with("```") => {
            "remove the ``` lines, which are not part of the settings".into()
        }
        _ if message.starts_with("invalid type: string")
            && message
                .split('"')
                .nth(1)
                .is_some_and(|value| value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok()) =>
        {
            format!("{message}; write it without the quotes")
        }
        Some((wrong, meant)) => format!("`{wrong}` is not known; did you mean `{meant}`?"),
        None => message.trim().replace('\n', "; ").replace(" field ", " key "),
    };
    Error::invalid(insula_masking::mask(&format!("{}{place}: {message}", path.display())))
}

fn parse<T: Checked>(path: &Path, text: &str) -> Result<T> {
    let settings: T = toml::from_str(text).map_err(|why| fault(path, text, why.span(), why.message()))?;
    settings.check().map_err(|(keys, why)| fault_at(path, text, &keys, &format!("in [{}], {why}", keys.join("."))))?;
    Ok(settings)
}

fn fault_at(path: &Path, text: &str, keys: &[&str], message: &str) -> Error {
    let document = Document::parse(text).ok();
    let item =
        document.as_ref().and_then(|document| keys.iter().try_fold(document.as_item(), |item, key| item.get(key)));
    fault(path, text, item.and_then(Item::span), message)
}

/// Adds the file and the line of a key to a fault that only showed when the settings were applied.
pub(crate) fn locate(path: &Path, keys: &[&str], why: Error) -> Error {
    fault_at(path, &files::read_text(path).ok().flatten().unwrap_or_default(), keys, &why.message)
}

pub(crate) fn read<T: Checked>(path: &Path) -> Result<T> {
    let text = files::read_text(path)?.ok_or_else(|| Error::not_found(format!("{} is missing", path.display())))?;
    parse(path, &text)
}

/// Saves the change only if the file is good both before and after it.
pub(crate) fn edit<T: Checked>(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<T> {
    let text = files::read_text(path)?.unwrap_or_default();
    parse::<T>(path, &text).map_err(|why| Error::conflict(format!("mend the settings first: {why}")))?;
    let mut document = text.parse::<DocumentMut>().map_err(|why| fault(path, &text, why.span(), why.message()))?;
    change(&mut document)?;
    let text = document.to_string();
    // The fault is in the change, so the file's name and line would mislead.
    let settings = parse(path, &text).map_err(|why| {
        let cause = why.message.strip_prefix(&path.display().to_string()).and_then(|rest| rest.split_once(": "));
        cause.map_or(why.clone(), |(_, cause)| Error::invalid(cause))
    })?;
    files::write(path, &text)?;
    Ok(settings)
}

/// Sets `[section.name]`. Keys that stay keep their place and their comments.
pub(crate) fn set_entry(document: &mut DocumentMut, section: &str, name: &str, value: &impl Serialize) -> Result<()> {
    let implicit = || {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    };
    set_table(
        document.entry(section).or_insert_with(implicit).as_table_like_mut().ok_or_else(|| not_a_table(section))?,
        name,
        value,
    )
}

pub(crate) fn set_table(parent: &mut dyn TableLike, name: &str, value: &impl Serialize) -> Result<()> {
    let new = as_document(value)?;
    if !parent.contains_key(name) {
        parent.insert(name, Item::Table(Table::new()));
    }
    merge(parent.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(|| not_a_table(name))?, new.as_table());
    Ok(())
}

/// Writes only the keys of `[name]` in which `new` differs from `old`. One that gets its default is taken out.
pub(crate) fn set_changes<T: Serialize + Default>(
    document: &mut DocumentMut,
    name: &str,
    old: &T,
    new: &T,
) -> Result<()> {
    let (old, new, usual) = (as_document(old)?, as_document(new)?, as_document(&T::default())?);
    let written = |table: &DocumentMut, key: &str| table.get(key).map(Item::to_string);
    for (key, _) in old.iter().chain(new.iter()).filter(|(key, _)| written(&old, key) != written(&new, key)) {
        let table = document.entry(name).or_insert_with(toml_edit::table);
        let value = new.get(key).and_then(Item::as_value).filter(|_| written(&new, key) != written(&usual, key));
        set_value(table.as_table_like_mut().ok_or_else(|| not_a_table(name))?, key, value.cloned());
    }
    Ok(())
}

fn as_document(value: &impl Serialize) -> Result<DocumentMut> {
    let unwritable = |why: &dyn std::fmt::Display| {
        Error::invalid(format!(
            "these settings cannot be written as TOML, which has no null and no integer above 2^63: {why}"
        ))
    };
    let text = toml::to_string(value).map_err(|why| unwritable(&why))?;
    text.parse::<DocumentMut>().map_err(|why| unwritable(&why))
}

fn not_a_table(name: &str) -> Error {
    Error::invalid(format!("`{name}` is not a table"))
}

fn merge(old: &mut dyn TableLike, new: &dyn TableLike) {
    let gone: Vec<String> = old.iter().map(|(key, _)| key.to_owned()).filter(|key| !new.contains_key(key)).collect();
    gone.iter().for_each(|key| drop(old.remove(key)));
    for (key, item) in new.iter() {
        match (old.get_mut(key), item) {
            (Some(kept), _) if kept.is_table_like() && item.is_table_like() => {
                kept.as_table_like_mut()
                    .zip(item.as_table_like())
                    .into_iter()
                    .for_each(|(kept, item)| merge(kept, item));
            }
            (Some(Item::Value(kept)), Item::Value(value)) => {
                let comments = kept.decor().clone();
                *kept = value.clone();
                *kept.decor_mut() = comments;
            }
            // Inline, because a table from another document brings its position in that one along.
            _ => drop(item.clone().into_value().map(|value| old.insert(key, Item::Value(value)))),
        }
    }
}

/// The section stays even if that empties it, since a missing one can mean something else.
pub(crate) fn remove_entry(document: &mut DocumentMut, section: &str, name: &str) {
    let section = document.entry(section).or_insert_with(toml_edit::table);
    section.as_table_like_mut().map(|entries| entries.remove(name));
    if let Some(table) = section.as_table_mut().filter(|table| table.is_empty()) {
        table.set_implicit(false);
    }
}

/// Sets or removes a key at the top of the file.
pub(crate) fn set_text(document: &mut DocumentMut, key: &str, text: Option<&str>) {
    set_value(document.as_table_mut(), key, text.map(Value::from));
}

/// A key's comments stay with its new value.
fn set_value(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), value) {
        (Some(kept), Some(mut value)) => {
            *value.decor_mut() = kept.decor().clone();
            *kept = value;
        }
        (None, Some(value)) => drop(table.insert(key, Item::Value(value))),
        (_, None) => drop(table.remove(key)),
    }
}
