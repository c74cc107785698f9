//! The mounts of a bot that does not exist yet.

use insula_core::{Error, PERSONA};
use toml_edit::DocumentMut;

use crate::mount::approval::{self, MountError};
use crate::mount::code::Code;
use crate::mount::place::Place;
use crate::mount::records::Belongings;
use crate::settings::{self, MountSettings};
use crate::shared::Shared;

const WORKSPACE: &str = "workspace";

pub struct NewBot {
    pub provider: String,
    pub persona: String,
    /// Approves what the Persona asks for.
    pub approve: bool,
    /// Of the Persona's file that the operator was shown.
    pub digest: Option<String>,
    /// A folder to mount the bundled World `workspace` on.
    pub workspace: Option<String>,
}

/// The text of its settings, once all that they name is known to be usable.
pub(crate) async fn first_settings(shared: &Shared, name: &str, new: NewBot) -> Result<String, MountError> {
    shared.providers.get(&new.provider)?;
    let first = settings::new_bot(&new.provider, &new.persona).parse::<DocumentMut>();
    let mut document = first.map_err(|why| Error::failed(why.to_string()))?;

    let own = Belongings::open(shared, name)?;
    let place = Place { shared, own: &own, id: PERSONA };
    let mut persona = MountSettings { plugin: Some(new.persona), ..MountSettings::default() };
    let file = place.listed(&persona)?;
    approval::approve(&mut persona, Code::of(&file)?, new.digest.as_deref(), new.approve)?;
    place.prepare(&persona, file).await?;
    settings::set_table(document.as_table_mut(), PERSONA, &persona)?;

    if let Some(folder) = new.workspace {
        let place = Place { id: WORKSPACE, ..place };
        let config = [("folder".into(), folder.into())].into_iter().collect();
        let mut mount = MountSettings { config, ..MountSettings::default() };
        let file = place.listed(&mount)?;
        let manifest = file.manifest.clone()?;
        mount.approved = manifest.requested().into_iter().map(|grant| grant.id).collect();
        place.terms(&mount, &file)?.environment.check_folders(&manifest)?;
        settings::set_entry(&mut document, "worlds", WORKSPACE, &mount)?;
    }
    Ok(document.to_string())
}
