//! Edits settings without losing their comments.

use insula_core::{Error, Result};
use serde::Serialize;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::parsing::{Checked, fault, parse};

/// Gives the new text and what it says, if the settings are good both before and after the change.
pub(crate) fn edit<T: Checked>(
    place: &str,
    text: &str,
    change: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<(String, T)> {
    parse::<T>(place, text).map_err(must_be_mended)?;
    let mut document = text.parse::<DocumentMut>().map_err(|why| fault(place, text, why.span(), why.message()))?;
    change(&mut document)?;
    let text = document.to_string();
    // The fault is in the change, so the file's name and line would mislead.
    let settings = parse(place, &text).map_err(|why| {
        let cause = why.message.strip_prefix(place).and_then(|rest| rest.split_once(": "));
        cause.map_or(why.clone(), |(_, cause)| Error::invalid(cause))
    })?;
    Ok((text, settings))
}

/// For a fault that stands in the way of an edit.
pub(crate) fn must_be_mended(why: Error) -> Error {
    Error::conflict(format!("mend the settings first: {why}"))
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
