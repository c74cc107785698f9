//! What a plugin declares for its page in the console.

use insula_core::limits;
use insula_masking::mask_start;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::bindings::guest::console;

const LAMPS: usize = 7;
/// Of each other kind of item.
const ITEMS: usize = 50;
const TEXT_CHARS: usize = 500;
/// Of a link's address, and of the answer to an action.
const LONG_CHARS: usize = 100_000;

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LampState {
    Online,
    Loading,
    Error,
    Offline,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Lamp {
    pub label: String,
    pub state: LampState,
    pub hint: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Badge {
    pub label: String,
    pub value: String,
    /// `plain`, `on` or `off`.
    pub tone: &'static str,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Link {
    pub label: String,
    pub url: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Storage {
    pub key: String,
    pub label: String,
    pub size: String,
    pub note: String,
    pub dangerous: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Action {
    pub key: String,
    pub label: String,
    pub description: String,
    pub parameters: Option<Value>,
    pub dangerous: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Panel {
    pub id: String,
    pub title: String,
    pub description: String,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = PluginPage)]
pub struct Page {
    pub label: Option<String>,
    pub lamps: Vec<Lamp>,
    pub badges: Vec<Badge>,
    pub links: Vec<Link>,
    pub storage: Vec<Storage>,
    pub actions: Vec<Action>,
    pub panels: Vec<Panel>,
    /// Its titles and descriptions stand in for those of the manifest's schema.
    pub settings_schema: Option<Value>,
}

fn short(text: String) -> String {
    mask_start(&text, TEXT_CHARS)
}

pub(crate) fn long(text: String) -> String {
    mask_start(&text, LONG_CHARS)
}

/// It goes back to the plugin, so it is not masked.
fn identifier(text: String) -> String {
    text.chars().take(TEXT_CHARS).collect()
}

fn schema(text: Option<String>) -> Option<Value> {
    serde_json::from_str(&text.filter(|text| text.len() <= limits::JSON_BYTES)?).ok()
}

impl From<console::PageContent> for Page {
    fn from(page: console::PageContent) -> Self {
        let lamp = |lamp: console::Lamp| {
            let state = match lamp.state {
                console::LampState::Online => LampState::Online,
                console::LampState::Loading => LampState::Loading,
                console::LampState::Error => LampState::Error,
                console::LampState::Offline => LampState::Offline,
            };
            Lamp { label: short(lamp.label), state, hint: lamp.hint.map(short) }
        };
        let badge = |badge: console::Badge| {
            let tone = match badge.tone {
                console::Tone::Plain => "plain",
                console::Tone::On => "on",
                console::Tone::Off => "off",
            };
            Badge { label: short(badge.label), value: short(badge.value), tone }
        };
        let is_web = |link: &console::Link| link.url.starts_with("https://") || link.url.starts_with("http://");
        let storage = |console::Storage { key, label, size, note, dangerous }| Storage {
            key: identifier(key),
            label: short(label),
            size: short(size),
            note: short(note),
            dangerous,
        };
        let action = |console::Action { key, label, description, parameters, dangerous }| {
            let parameters = schema(parameters);
            Action { key: identifier(key), label: short(label), description: short(description), parameters, dangerous }
        };
        let panel = |console::PanelInfo { id, title, description }| Panel {
            id: identifier(id),
            title: short(title),
            description: short(description),
        };
        Self {
            panels: page.panels.into_iter().take(ITEMS).map(panel).collect(),
            settings_schema: schema(page.settings_schema),
            label: page.label.map(short),
            lamps: page.lamps.into_iter().take(LAMPS).map(lamp).collect(),
            badges: page.badges.into_iter().take(ITEMS).map(badge).collect(),
            links: page
                .links
                .into_iter()
                .filter(is_web)
                .take(ITEMS)
                .map(|link| Link { label: short(link.label), url: long(link.url) })
                .collect(),
            storage: page.storage.into_iter().take(ITEMS).map(storage).collect(),
            actions: page.actions.into_iter().take(ITEMS).map(action).collect(),
        }
    }
}
