//! Grants and tool policies, which change at once, whatever else a mount waits for.

use insula_core::{Error, PERSONA, Result, ToolPolicy};

use crate::bot::Bot;
use crate::mounts::Slot;
use crate::settings::MountSettings;

fn strictness(policy: ToolPolicy) -> u8 {
    match policy {
        ToolPolicy::Allow => 0,
        ToolPolicy::Ask => 1,
        ToolPolicy::Deny => 2,
        ToolPolicy::Off => 3,
    }
}

impl Bot {
    /// Takes a grant away from a mount, or gives one back that was approved before.
    pub async fn set_revoked(&self, id: &str, grant: &str, revoked: bool) -> Result<()> {
        let asked: Vec<String> = self.grants_of(id, &self.slot(id)?).into_iter().map(|grant| grant.id).collect();
        if !asked.iter().any(|id| id == grant) || grant == PERSONA {
            return Err(Error::not_found(format!("`{id}` has no grant {grant:?} to take away; it asks for {asked:?}")));
        }
        self.edit_mount(id, |mount| {
            mount.revoked.retain(|other| other != grant);
            mount.revoked.extend(revoked.then(|| grant.into()));
        })
        .await
    }

    /// For a tool by its own name or the model's name for it, or with `*` for all that have no policy of their own.
    /// With none, it has no policy of its own any more.
    pub async fn set_tool_policy(&self, id: &str, tool: &str, policy: Option<ToolPolicy>) -> Result<()> {
        let MountSettings { tool_prefix: prefix, tools, .. } = self.slot(id)?.settings;
        let mut own_names = self.policies_in_force(id, &prefix).into_iter().chain(tools).map(|(own, _)| own);
        let name = own_names
            .find(|own| own == tool || format!("{prefix}{own}") == tool)
            .or((tool == "*").then(|| tool.into()));
        let name = name.ok_or_else(|| Error::not_found(format!("`{id}` has no tool {tool:?}")))?;
        self.edit_mount(id, |mount| {
            mount.tools.remove(&name);
            mount.tools.extend(policy.map(|policy| (name.clone(), policy)));
        })
        .await
    }

    /// By each tool's own name.
    fn policies_in_force(&self, id: &str, prefix: &str) -> Vec<(String, ToolPolicy)> {
        let tools = self.core.mount_status(id).map(|status| status.tools).unwrap_or_default();
        let own =
            tools.iter().filter_map(|(tool, policy)| Some((tool.schema.name.strip_prefix(prefix)?.into(), *policy)));
        own.collect()
    }

    /// The file is edited apart from what runs, since it may hold a change by hand that waits or was refused.
    async fn edit_mount(&self, id: &str, edit: impl Fn(&mut MountSettings)) -> Result<()> {
        let (_changing, saved) = self.begin_change().await?;
        let Slot { settings: mut mount, mounted } = self.slot(id)?;
        edit(&mut mount);
        match mounted {
            Ok(_) => self.adjust(id, &mount).await?,
            // The change holds whether or not it can start now.
            Err(_) => drop(self.put_or_note(id, &mount).await),
        }
        match saved.mount(id).filter(|table| table.plugin_of(id) == mount.plugin_of(id)) {
            Some(mut table) => {
                edit(&mut table);
                self.save_mount(id, &table, None)
            }
            None if id == PERSONA => self.save_aside(mount.plugin_of(id), Some(&mount)),
            None => self.save_world(id, Some(&mount)),
        }
    }

    /// For settings that cannot be applied, or not yet: what they take away goes now, and nothing is given.
    pub(crate) async fn narrow(&self, id: &str, wanted: &MountSettings) {
        let Ok((old, running)) = self.running(id) else { return };
        let mut mount = old.clone();
        for (tool, now) in self.policies_in_force(id, &old.tool_prefix) {
            let policy = wanted.tools.get(&tool).or(wanted.tools.get("*")).copied().unwrap_or_default();
            if strictness(policy) > strictness(now) {
                mount.tools.insert(tool, policy);
            }
        }
        let asked = running.plugin.manifest().requested().into_iter().map(|grant| grant.id);
        mount.revoked.extend(asked.filter(|grant| wanted.revoked.contains(grant) && !old.revoked.contains(grant)));
        if mount != old
            && let Err(why) = self.adjust(id, &mount).await
        {
            tracing::error!(mount = id, "the permissions that its settings take away are still in force: {why}");
        }
    }
}
