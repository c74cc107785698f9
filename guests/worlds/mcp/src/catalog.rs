//! A server's tools, in a form that the host accepts.

use insula_sdk::text::{fingerprint, shorten, split};
use insula_sdk::{Error, Result, mount};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::inbox::{Fault, excerpt};
use crate::mirror::{self, Mirror};
use crate::session::{Greeting, Session};
use crate::settings::Settings;

/// With the mount's `tool_prefix`.
const NAME_CHARS: usize = 64;
/// Kept free even with no prefix, so that giving a mount a short one changes nothing else in a name.
const PREFIX_CHARS: usize = 8;
const HASH_CHARS: usize = 6;
const DESCRIPTION_CHARS: usize = 4000;
const DECLARATION_BYTES: usize = 64 << 10;
const TOOLS: usize = 256;
const PAGES: usize = 100;
const REMARKS: usize = 40;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RemoteTool {
    pub name: String,
    pub name_on_server: String,
    pub description: String,
    pub schema: Value,
    pub is_read_only: bool,
    pub mirrors: Vec<Mirror>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    /// The fingerprint of the settings that it was made under.
    pub settings: u64,
    pub tools: Vec<RemoteTool>,
    pub instructions: String,
    /// Tools that are not offered, each with the reason.
    pub left_out: Vec<String>,
}

/// It depends on no other tool's name, so that a tool keeps its name, and so its policy, when the list changes.
fn local_name(name_on_server: &str) -> String {
    let wanted = format!("{}_{name_on_server}", mount::id());
    let safe: String = wanted.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let room = NAME_CHARS.saturating_sub(mount::tool_prefix().len().max(PREFIX_CHARS));
    if safe == wanted && safe.len() <= room {
        return safe;
    }
    let hash = fingerprint(name_on_server);
    format!("{}_{:06x}", split(&safe, room.saturating_sub(HASH_CHARS + 1)).0, (hash ^ (hash >> 32)) & 0xFF_FFFF)
}

fn read_tool(name: &str, listed: &Value, is_http: bool) -> Result<RemoteTool, &'static str> {
    if listed["execution"]["taskSupport"] == "required" {
        return Err("it runs only as a task");
    }
    let mut schema = listed["inputSchema"].clone();
    let mirrors = mirror::extract(&mut schema).or((!is_http).then(Vec::new)).ok_or("its `x-mcp-header` is invalid")?;
    if !schema.as_object_mut().is_some_and(|schema| schema.entry("type").or_insert("object".into()) == "object") {
        return Err("its input schema is not for an object");
    }
    let description = listed["description"].as_str().or(listed["title"].as_str()).unwrap_or(name);
    let description = shorten(description, DESCRIPTION_CHARS);
    if description.len() + schema.to_string().len() > DECLARATION_BYTES {
        return Err("its declaration is larger than 64 KiB");
    }
    let is_read_only = listed["annotations"]["readOnlyHint"] == true;
    Ok(RemoteTool { name: local_name(name), name_on_server: name.into(), description, schema, is_read_only, mirrors })
}

/// An empty cursor is a cursor, but some servers end their list with one. Given it back, those refuse it, have
/// nothing more, or start again.
async fn for_each_tool(session: &Session, mut take: impl FnMut(&Value)) -> Result<(), Fault> {
    let (mut parameters, mut first_names) = (json!({}), Vec::new());
    for _ in 0..PAGES {
        let is_doubtful = parameters.get("cursor").is_some_and(|cursor| cursor == "");
        let page = match session.request("tools/list", parameters).await {
            Err(Fault::Refused(_)) if is_doubtful => return Ok(()),
            page => page?,
        };
        let tools = page["tools"].as_array().ok_or_else(|| Error::Failed("the server gave no list of tools".into()))?;
        let first_name = tools.first().map(|tool| fingerprint(tool["name"].as_str().unwrap_or_default()));
        if is_doubtful && (first_name.is_none() || first_names.contains(&first_name)) {
            return Ok(());
        }
        first_names.push(first_name);
        tools.iter().for_each(&mut take);
        let Some(cursor) = page["nextCursor"].as_str() else { return Ok(()) };
        parameters = json!({ "cursor": cursor });
    }
    Err(Error::Limit(format!("the server's list of tools has more than {PAGES} pages")).into())
}

impl Catalog {
    pub async fn fetch(session: &Session, greeting: &Greeting, settings: &Settings) -> Result<Self, Fault> {
        let instructions = shorten(greeting.instructions.trim(), DESCRIPTION_CHARS);
        let instructions = if settings.instructions { instructions } else { String::new() };
        let mut catalog = Self { settings: settings.fingerprint(), instructions, ..Self::default() };
        if greeting.capabilities["tools"].is_null() {
            return Ok(catalog);
        }
        let mut missing = settings.tools.clone();
        for_each_tool(session, |listed| {
            let name = listed["name"].as_str().unwrap_or_default();
            missing.retain(|wanted| wanted != name);
            if settings.tools.is_empty() || settings.tools.iter().any(|wanted| wanted == name) {
                catalog.add(name, read_tool(name, listed, session.is_http()));
            }
        })
        .await?;
        missing.iter().for_each(|name| catalog.add(name, Err("the server has no such tool")));
        // A server may list in any order, and a new order would cost the provider's cache.
        catalog.tools.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(catalog)
    }

    fn add(&mut self, name: &str, tool: Result<RemoteTool, &str>) {
        let why = match tool {
            Err(why) => why,
            Ok(_) if name.is_empty() => "it has no name",
            Ok(tool) if self.tools.iter().any(|other| other.name == tool.name) => "its name is taken",
            Ok(_) if self.tools.len() == TOOLS => "a World has 256 tools at most; choose with `tools`",
            Ok(tool) => return self.tools.push(tool),
        };
        if self.left_out.len() < REMARKS {
            self.left_out.push(format!("{}: {why}", excerpt(name)));
        }
    }
}
