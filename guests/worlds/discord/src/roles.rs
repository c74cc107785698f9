//! The names of each server's roles.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::api::Api;
use crate::types::{Role, Snowflake};

/// A resumed session does not tell of roles again, so those of a server that is missing here are asked for.
#[derive(Default)]
pub struct Roles(RefCell<BTreeMap<Snowflake, BTreeMap<Snowflake, String>>>);

impl Roles {
    pub fn learn(&self, guild: Snowflake, roles: &[Role]) {
        self.0.borrow_mut().insert(guild, roles.iter().map(|role| (role.id, role.name.clone())).collect());
    }

    pub fn forget(&self, guild: Snowflake) {
        self.0.borrow_mut().remove(&guild);
    }

    pub async fn name(&self, api: &Api<'_>, guild: Snowflake, role: Snowflake) -> Option<String> {
        if !self.0.borrow().contains_key(&guild) {
            self.learn(guild, &api.get::<Vec<Role>>(&format!("guilds/{guild}/roles")).await.ok()?);
        }
        self.0.borrow().get(&guild)?.get(&role).cloned()
    }
}
