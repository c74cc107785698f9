//! The World that `tests/conformance/README.md` describes.

mod common;
mod guests;
mod outside;
mod values;
mod waiting;

use std::time::Duration;

use insula_sdk::{OutsideCheck, Pair, Plugin, Prompt, Result, Timer, Tool, WakeUp, mount, save, sleep};

use crate::common::{Text, event, word};

const LANGUAGE: &str = "rust";

#[derive(Default)]
struct Conformance {
    board: waiting::Board,
}

impl Plugin for Conformance {
    fn tools(&'static self) -> Vec<Tool> {
        [values::tools(), self.board.tools(), outside::tools(), guests::tools(&self.board)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn prompts(&self) -> Vec<Prompt> {
        let prompts = [Prompt::world("The word is {{word}}."), Prompt::guest("Guests hear {{word}}.")];
        prompts.map(|prompt| prompt.variable("word", "The setting.")).into()
    }

    async fn variables(&self) -> Option<Vec<Pair>> {
        Some(vec![Pair::new("word", word().ok()?)])
    }

    async fn start(&self) -> Result<()> {
        self.board.note(format!("start {LANGUAGE}"));
        Ok(())
    }

    async fn run(&self) -> Result<()> {
        self.board.wait("go").await;
        event("from the background").push().await?;
        self.board.wait("never").await;
        Ok(())
    }

    async fn settings_changed(&self) -> Result<()> {
        self.board.note(format!("word {}", word()?));
        mount::description_changed();
        Ok(())
    }

    async fn stop(&self) -> Result<Vec<OutsideCheck>> {
        save("stopped", &LANGUAGE).await?;
        Ok(Vec::new())
    }

    async fn timer_due(&self, timer: Timer) -> Result<WakeUp> {
        let Text { mut text } = serde_json::from_str(&timer.payload)?;
        if text == "survey" {
            sleep(Duration::from_millis(10)).await;
            text = guests::survey().await?;
        }
        Ok(WakeUp { events: vec![event(text)], again: None })
    }
}

insula_sdk::export_world!(Conformance, include_str!("../plugin.toml"));
