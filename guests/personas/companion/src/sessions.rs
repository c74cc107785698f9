//! The kinds of session.

use insula_sdk::{Result, Session, ToolChoice};

use crate::settings::Settings;
use crate::{prompts, tool_names};

pub const MAIN: &str = "main";
pub const TIDY: &str = "tidy";
pub const COGNITION: &str = "cognition";

pub async fn declared(settings: &Settings) -> Result<Vec<Session>> {
    let main = Session {
        soft_rounds: Some(settings.soft_rounds),
        hard_rounds: Some(settings.hard_rounds),
        hint: prompts::WRAP_UP.render(&[]).await?,
        ..Session::main()
    };
    let hint = prompts::FORK_WRAP_UP.render(&[]).await?;
    let tidy = Session {
        hard_rounds: Some(settings.tidy_rounds),
        hint: hint.clone(),
        tools: ToolChoice::Named(
            tool_names::READING.into_iter().chain(tool_names::WRITING).map(String::from).collect(),
        ),
        ..Session::new(TIDY, "Tidying Memory")
    };
    let cognition = Session {
        hard_rounds: Some(settings.cognition_rounds),
        hint,
        tools: ToolChoice::Named(tool_names::READING.map(String::from).into()),
        ..Session::new(COGNITION, "Thinking for a World")
    };
    Ok(vec![main, tidy, cognition])
}
