//! The names of groups and of their members, which events do not carry.

use std::collections::BTreeMap;

use insula_chat::{Person, Room};
use insula_sdk::{Instant, clock};
use serde_json::json;

use crate::api::{Api, text_of, wire_id};

const LIFE_MS: i64 = 3_600_000;

/// By group and member, each with when it was asked for. A name that the server did not give is empty.
#[derive(Default)]
pub struct Names(BTreeMap<(String, Option<String>), (String, Instant)>);

impl Names {
    async fn name(&mut self, api: Option<&Api>, group: &str, member: Option<&str>) -> String {
        let (key, now) = ((group.to_owned(), member.map(String::from)), clock::now());
        if let Some((name, _)) = self.0.get(&key).filter(|(_, asked)| now - asked <= LIFE_MS) {
            return name.clone();
        }
        let Some(api) = api else { return String::new() };
        let (action, params) = match member {
            Some(id) => ("get_group_member_info", json!({ "group_id": wire_id(group), "user_id": wire_id(id) })),
            None => ("get_group_info", json!({ "group_id": wire_id(group) })),
        };
        let found = api.look_up(action, params).await.unwrap_or_default();
        let fields: &[&str] = if member.is_some() { &["card", "nickname"] } else { &["group_name"] };
        let name = fields.iter().find_map(|field| text_of(&found[field])).unwrap_or_default();
        self.0.retain(|_, (_, asked)| now - *asked <= LIFE_MS);
        self.0.insert(key, (name.clone(), now));
        name
    }

    pub async fn group(&mut self, api: Option<&Api>, id: &str) -> Room {
        Room::group(id, self.name(api, id, None).await)
    }

    pub async fn member(&mut self, api: Option<&Api>, group: &str, id: &str) -> Person {
        Person::new(id, self.name(api, group, Some(id)).await)
    }
}
