//! Adds a bot, once all that it names is known to be usable.

use std::time::Duration;

use insula_core::{Error, MountSpec, PERSONA};
use toml_edit::DocumentMut;

use crate::belongings::Belongings;
use crate::files;
use crate::mounting::{refuse_changed, unapproved};
use crate::runtime::Runtime;
use crate::settings::{self, MountSettings};
use crate::worlds::MountError;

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

impl Runtime {
    pub async fn add_bot(&self, name: &str, new: NewBot) -> Result<(), MountError> {
        MountSpec::check_id(name)?;
        self.shared.providers.get(&new.provider)?;
        let first = settings::new_bot(&new.provider, &new.persona).parse::<DocumentMut>();
        let mut document = first.map_err(|why| Error::failed(why.to_string()))?;

        let own = Belongings::open(name, self.home().bots().join(name), &self.shared.secrets)?;
        let mut persona = MountSettings { plugin: Some(new.persona), ..MountSettings::default() };
        let (file, manifest) = self.shared.plugin_for(PERSONA, &persona)?;
        refuse_changed(&file, new.digest.as_deref())?;
        let grants = unapproved(&file, &manifest, &persona);
        if !grants.is_empty() && !new.approve {
            return Err(MountError::NeedsApproval { grants, digest: file.digest.clone() });
        }
        persona.approved = grants.into_iter().map(|grant| grant.id).collect();
        persona.file = (!file.bundled).then(|| file.name.clone());
        self.shared.prepare(&own, PERSONA, &persona, file).await?;
        settings::set_table(document.as_table_mut(), PERSONA, &persona)?;

        if let Some(folder) = new.workspace {
            let config = [("folder".into(), folder.into())].into_iter().collect();
            let mut mount = MountSettings { config, ..MountSettings::default() };
            let (file, manifest) = self.shared.plugin_for(WORKSPACE, &mount)?;
            mount.approved = manifest.requested().into_iter().map(|grant| grant.id).collect();
            self.shared.terms(&own, WORKSPACE, &mount, &file)?.environment.check_folders(&manifest)?;
            settings::set_entry(&mut document, "worlds", WORKSPACE, &mount)?;
        }
        let file = self.home().bots().join(name).join("bot.toml");
        self.edit_home(|| match file.exists() {
            true => Err(Error::conflict(format!("there is already a bot {name:?}"))),
            false => files::write(&file, document.to_string()),
        })
        .await?;
        self.seats.reload([name.to_owned()]).wait_at_most(Duration::MAX).await;
        Ok(self.bot(name).map(drop)?)
    }
}
