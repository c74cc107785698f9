//! The World that `tests/conformance/README.md` describes.

mod common;
mod outside;
mod values;
mod waiting;

use insula_sdk::{OutsideCheck, Pair, Plugin, Prompt, Result, Timer, Tool, WakeUp, mount, save};

use crate::common::{Text, event, word};

const LANGUAGE: &str = "rust";

#[derive(Default)]
struct Conformance {
    board: waiting::Board,
}

impl Plugin for Conformance {
    fn tools(&'static self) -> Vec<Tool> {
        [values::tools(), self.board.tools(), outside::tools()].into_iter().flatten().collect()
    }

    fn prompts(&self) -> Vec<Prompt> {
        vec![Prompt::world("The word is {{word}}.").variable("word", "The setting.")]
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
        let Text { text } = serde_json::from_str(&timer.payload)?;
        Ok(WakeUp { events: vec![event(text)], again: None })
    }
}

insula_sdk::export_world!(Conformance, include_str!("../plugin.toml"));
