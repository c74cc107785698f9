//! Reads a settings file with errors that say where and what to do, and edits one without losing its comments.

use std::ops::Range;
use std::path::Path;

use insula_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml_edit::{Document, DocumentMut, Item, Table, TableLike};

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
    let message = match meant {
        Some((wrong, meant)) => format!("`{wrong}` is not known; did you mean `{meant}`?"),
        None => message.trim().replace('\n', "; ").replace(" field ", " key "),
    };
    Error::invalid(format!("{}{place}: {message}", path.display()))
}

fn parse<T: Checked>(path: &Path, text: &str) -> Result<T> {
    let settings: T = toml::from_str(text).map_err(|why| fault(path, text, why.span(), why.message()))?;
    if let Err((keys, why)) = settings.check() {
        let document = Document::parse(text).ok();
        let table =
            document.as_ref().and_then(|document| keys.iter().try_fold(document.as_item(), |item, key| item.get(key)));
        return Err(fault(path, text, table.and_then(Item::span), &format!("in [{}], {why}", keys.join("."))));
    }
    Ok(settings)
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
    let settings = parse(path, &text)?;
    files::write(path, &text)?;
    Ok(settings)
}

/// Sets `[section.name]`. Keys that stay keep their place and their comments.
pub(crate) fn set_entry(document: &mut DocumentMut, section: &str, name: &str, value: &impl Serialize) -> Result<()> {
    let unwritable = |why: &dyn std::fmt::Display| {
        Error::invalid(format!("these settings cannot be written as TOML, which has no null: {why}"))
    };
    let text = toml::to_string(value).map_err(|why| unwritable(&why))?;
    let new = text.parse::<DocumentMut>().map_err(|why| unwritable(&why))?;
    let implicit = || {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    };
    let not_a_table = || Error::invalid(format!("`{section}` is not a table"));
    let section = document.entry(section).or_insert_with(implicit).as_table_like_mut().ok_or_else(not_a_table)?;
    if !section.contains_key(name) {
        section.insert(name, Item::Table(Table::new()));
    }
    merge(section.get_mut(name).and_then(Item::as_table_like_mut).ok_or_else(not_a_table)?, new.as_table());
    Ok(())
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
