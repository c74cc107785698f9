//! Writes a bot's `bot.toml`, and keeps the settings in force in step with it.

use insula_core::{Error, PERSONA, Result};
use toml_edit::DocumentMut;

use crate::bot::Bot;
use crate::settings::{self, BotSettings, MountSettings};

/// The table of the Personas that were swapped out.
const ASIDE: &str = "personas";

/// Its approval does not wait for it, since another file may have its name by the time it is back.
fn set_aside(document: &mut DocumentMut, persona: &MountSettings) -> Result<()> {
    let kept = MountSettings { plugin: None, file: None, approved: Vec::new(), ..persona.clone() };
    if kept == MountSettings::default() {
        clear_aside(document, persona.plugin_of(PERSONA));
        return Ok(());
    }
    settings::set_entry(document, ASIDE, persona.plugin_of(PERSONA), &kept)
}

fn clear_aside(document: &mut DocumentMut, plugin: &str) {
    let Some(personas) = document.get_mut(ASIDE).and_then(|personas| personas.as_table_like_mut()) else { return };
    personas.remove(plugin);
    if personas.is_empty() {
        document.remove(ASIDE);
    }
}

impl Bot {
    /// The file as it is now, with edits by hand that have not been applied yet.
    pub(crate) fn saved(&self) -> Result<BotSettings> {
        settings::read(&self.settings_file()).map_err(|why| Error::conflict(format!("mend the settings first: {why}")))
    }

    /// Waits for no turn and no plugin. `change` is also given what the file says before it.
    pub(crate) fn save(&self, change: impl FnOnce(&mut DocumentMut, BotSettings) -> Result<()>) -> Result<()> {
        let _saving = self.saving.lock();
        let before = self.saved()?;
        self.take_settings(settings::edit(&self.settings_file(), |document| change(document, before))?);
        self.shared.changed();
        Ok(())
    }

    /// Saves a change to `[worlds]` that has already been carried out.
    pub(crate) fn save_world(&self, id: &str, mount: Option<&MountSettings>) -> Result<()> {
        self.save(|document, _| {
            if !document.contains_key("worlds") {
                let terminal = MountSettings { plugin: Some("terminal".into()), ..MountSettings::default() };
                settings::set_entry(document, "worlds", "terminal", &terminal)?;
            }
            match mount {
                Some(mount) => settings::set_entry(document, "worlds", id, mount)?,
                None => settings::remove_entry(document, "worlds", id),
            }
            Ok(())
        })
    }

    /// The same for a World or the Persona. `replaced` is what ran before it.
    pub(crate) fn save_mount(&self, id: &str, mount: &MountSettings, replaced: Option<&MountSettings>) -> Result<()> {
        if id != PERSONA {
            return self.save_world(id, Some(mount));
        }
        self.save(|document, before| {
            for other in replaced.into_iter().chain([&before.persona_in_full()]) {
                set_aside(document, other)?;
            }
            clear_aside(document, mount.plugin_of(PERSONA));
            settings::set_table(document.as_table_mut(), PERSONA, mount)
        })
    }

    /// Saves or forgets the settings of a Persona that `[persona]` does not name.
    pub(crate) fn save_aside(&self, plugin: &str, persona: Option<&MountSettings>) -> Result<()> {
        self.save(|document, _| {
            clear_aside(document, plugin);
            persona.map_or(Ok(()), |persona| set_aside(document, persona))
        })
    }
}
