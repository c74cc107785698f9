//! A World with one tool and no grants.

use insula_sdk::{Error, Plugin, Result, Tool, ToolTag};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default)]
struct Dice;

#[derive(Deserialize, JsonSchema)]
struct Roll {
    /// How many dice, from 1 to 100. One by default.
    count: Option<u32>,
    /// How many sides each has, from 2 to 1000. Six by default.
    sides: Option<u32>,
}

async fn roll(Roll { count, sides }: Roll) -> Result<String> {
    let (count, sides) = (count.unwrap_or(1), sides.unwrap_or(6));
    if !(1..=100).contains(&count) || !(2..=1000).contains(&sides) {
        return Err(Error::Invalid("roll 1 to 100 dice of 2 to 1000 sides".into()));
    }
    let faces: Vec<u32> = (0..count).map(|_| rand::random_range(1..=sides)).collect();
    Ok(format!("Rolled {count}d{sides}: {faces:?}, total {}", faces.iter().sum::<u32>()))
}

impl Plugin for Dice {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool::new("roll", "Rolls dice.", |arguments, _call| roll(arguments)).tag(ToolTag::Read)]
    }
}

insula_sdk::export_world!(
    Dice,
    r#"
id = "dice"
description = "Rolls dice."
"#
);
