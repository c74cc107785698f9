//! Tools that show how arguments, answers and errors cross the boundary.

use insula_sdk::{Error, NewAttachment, NoArguments, Result, Tool, ToolResult, ToolTag, quote, secrets};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::common::Text;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mood {
    Calm,
    Cross,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Place {
    x: i64,
    y: i64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Shapes {
    count: i64,
    ratio: f64,
    loud: bool,
    tags: Vec<String>,
    mood: Mood,
    place: Place,
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Trespass {
    caught: bool,
}

async fn trespass(Trespass { caught }: Trespass) -> Result<&'static str> {
    match secrets::open("absent") {
        Err(Error::Denied(_)) if caught => Ok("denied"),
        Err(Error::NotFound(_)) if caught => Ok("not-found"),
        opened => opened.map(|_| "ok"),
    }
}

async fn picture() -> Result<ToolResult> {
    let attachments = vec![NewAttachment::fresh("image/png", vec![0x00, 0xff, 0x80], "three bytes")];
    Ok(ToolResult { attachments, .."a picture".into() })
}

async fn crash(Text { text }: Text) -> Result<&'static str> {
    serde_json::from_str::<serde_json::Value>(&text)?;
    Ok("ok")
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("echo", "Gives the text back.", async |Text { text }, _| Ok(text)).tag(ToolTag::Read),
        Tool::new("quote", "Quotes the text.", async |Text { text }, _| Ok(quote(&text))),
        Tool::new("shapes", "Gives its arguments back.", async |shapes: Shapes, _| Ok(serde_json::to_string(&shapes)?)),
        Tool::new("finish", "Ends the turn.", async |NoArguments {}, _| Ok("ok")).barrier().ends_turn(),
        Tool::new("picture", "Shows a picture.", |NoArguments {}, _| picture()),
        Tool::new("refuse", "Fails on purpose.", async |Text { text }, _| Err::<String, _>(Error::Invalid(text))),
        Tool::new("crash", "Parses JSON carelessly.", |arguments, _| crash(arguments)),
        Tool::new("trespass", "Opens an undeclared secret.", |arguments, _| trespass(arguments)),
    ]
}
