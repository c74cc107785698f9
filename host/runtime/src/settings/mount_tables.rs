//! Writes mounts' tables into `bot.toml`.

use insula_core::{PERSONA, Result};
use toml_edit::DocumentMut;

use super::editing::{remove_entry, set_entry, set_table};
use super::mount::MountSettings;
use crate::defaults::TERMINAL;

/// The table of the Personas that were swapped out.
const ASIDE: &str = "personas";

/// Its approval does not wait for it, since another file may have its name by the time it is back.
pub(crate) fn set_aside(document: &mut DocumentMut, persona: &MountSettings) -> Result<()> {
    let kept = MountSettings { plugin: None, file: None, approved: Vec::new(), ..persona.clone() };
    if kept == MountSettings::default() {
        clear_aside(document, persona.plugin_of(PERSONA));
        return Ok(());
    }
    set_entry(document, ASIDE, persona.plugin_of(PERSONA), &kept)
}

pub(crate) fn clear_aside(document: &mut DocumentMut, plugin: &str) {
    let Some(personas) = document.get_mut(ASIDE).and_then(|personas| personas.as_table_like_mut()) else { return };
    personas.remove(plugin);
    if personas.is_empty() {
        document.remove(ASIDE);
    }
}

/// With no settings, takes the World's table out.
pub(crate) fn set_world(document: &mut DocumentMut, id: &str, mount: Option<&MountSettings>) -> Result<()> {
    // A file without this section has that World, and must not lose it by gaining another.
    if !document.contains_key("worlds") {
        let terminal = MountSettings { plugin: Some(TERMINAL.into()), ..MountSettings::default() };
        set_entry(document, "worlds", TERMINAL, &terminal)?;
    }
    match mount {
        Some(mount) => set_entry(document, "worlds", id, mount)?,
        None => remove_entry(document, "worlds", id),
    }
    Ok(())
}

pub(crate) fn set_persona(document: &mut DocumentMut, persona: &MountSettings) -> Result<()> {
    clear_aside(document, persona.plugin_of(PERSONA));
    set_table(document.as_table_mut(), PERSONA, persona)
}
