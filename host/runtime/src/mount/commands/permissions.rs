//! Grants and tool policies, which change at once, whatever else a mount waits for.

use insula_core::{Error, PERSONA, Result, ToolPolicy};

use crate::mount::plan::Choice;
use crate::mount::table::{Mounts, Slot};
use crate::mount::{apply, view};
use crate::settings::MountSettings;

/// Takes a grant away from a mount, or gives one back that was approved before.
pub(crate) async fn set_revoked(mounts: &Mounts, id: &str, grant: &str, revoked: bool) -> Result<()> {
    let asked: Vec<String> = view::grants_of(mounts, id, &mounts.slot(id)?).into_iter().map(|grant| grant.id).collect();
    if !asked.iter().any(|id| id == grant) || grant == PERSONA {
        return Err(Error::not_found(format!("`{id}` has no grant {grant:?} to take away; it asks for {asked:?}")));
    }
    edit_mount(mounts, id, |mount| {
        mount.revoked.retain(|other| other != grant);
        mount.revoked.extend(revoked.then(|| grant.into()));
    })
    .await
}

/// For a tool by its own name or the model's name for it, or with `*` for all that have no policy of their own.
/// With none, it has no policy of its own any more.
pub(crate) async fn set_tool_policy(mounts: &Mounts, id: &str, tool: &str, policy: Option<ToolPolicy>) -> Result<()> {
    let MountSettings { tool_prefix: prefix, tools, .. } = mounts.slot(id)?.settings;
    let mut own_names = mounts.policies_in_force(id, &prefix).into_iter().chain(tools).map(|(own, _)| own);
    let name =
        own_names.find(|own| own == tool || format!("{prefix}{own}") == tool).or((tool == "*").then(|| tool.into()));
    let name = name.ok_or_else(|| Error::not_found(format!("`{id}` has no tool {tool:?}")))?;
    edit_mount(mounts, id, |mount| {
        mount.tools.remove(&name);
        mount.tools.extend(policy.map(|policy| (name.clone(), policy)));
    })
    .await
}

/// The file is edited apart from what runs, since it may hold a change by hand that waits or was refused.
async fn edit_mount(mounts: &Mounts, id: &str, edit: impl Fn(&mut MountSettings)) -> Result<()> {
    mounts.begin_change()?;
    let Slot { settings: mut mount, mounted } = mounts.slot(id)?;
    edit(&mut mount);
    match mounted {
        Ok(_) => apply::put(mounts, id, &mount, Choice::Same).await?,
        // The change holds whether or not it can start now.
        Err(_) => drop(apply::put_or_note(mounts, id, &mount).await),
    }
    // Read only now, since the plugin may have taken long to start again.
    match mounts.settings.saved()?.mount(id).filter(|table| table.plugin_of(id) == mount.plugin_of(id)) {
        Some(read) => {
            let mut table = read.clone();
            edit(&mut table);
            mounts.settings.save_mount(id, &table, Some(&read), None).await
        }
        None if id == PERSONA => mounts.settings.save_aside(mount.plugin_of(id), Some(&mount)).await,
        None => mounts.settings.save_world(id, Some(&mount)).await,
    }
}
