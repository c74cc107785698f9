//! A Persona that lives for months: file Memory, handoffs, alarms, sleep and a heartbeat.
//!
//! This file only routes the host's calls. Whatever must outlast an instance is in Memory, state, timers or the gate.
//! Each conversation has an instance, which is stopped whenever it is idle. A guest's asks the model only for what
//! the guest has said or asked for.

mod alarms;
mod budget;
mod constitution;
mod failures;
mod forks;
mod handoff;
mod heartbeat;
mod kept;
mod memory;
mod notices;
mod page;
mod prefix;
mod prompts;
mod reminder;
mod sessions;
mod settings;
mod sleep;
mod sources;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod tool_names;

use insula_sdk::{
    Asking, Error, Event, HandoffRequest, Language, Moment, NewEvent, NoArguments, Notice, Opening, Origin,
    OutsideCheck, PageContent, Persona, Plugin, Prompt, Result, Segment, Session, Tail, Task, Timer, Tool, ToolTag,
    WakeUp, WorldPrompt, conversations,
};

use crate::failures::logged;
use crate::kept::InMind;
use crate::settings::Settings;
use crate::tool_names::END_TURN;

#[derive(Default)]
struct Companion {
    memory: memory::Memory,
    alarms: alarms::Alarms,
    heartbeat: heartbeat::Heartbeat,
    handoff: handoff::Handoff,
    reminder: reminder::Reminder,
    tidy: forks::Tidy,
    kept: kept::Kept,
}

impl Companion {
    async fn session_replaced(&self) {
        self.handoff.session_replaced();
        logged("storing its state", self.kept.outdate().await);
    }
}

async fn end_turn(_: NoArguments) -> Result<&'static str> {
    Ok("Done.")
}

async fn ask(asking: Asking) -> Result<String> {
    let id = insula_sdk::ask::post(asking.open_for(None)).await?;
    Ok(format!("Asked, as the question {id}. Do not wait for the answer."))
}

impl Plugin for Companion {
    fn tools(&'static self) -> Vec<Tool> {
        let end = Tool::new(END_TURN, "Ends your turn. Sends nothing.", |arguments, _| end_turn(arguments));
        let mut tools = self.memory.tools();
        tools.extend(self.alarms.tools());
        let ask =
            Tool::new("ask", "Asks your operator a question. The answer comes later, as an event.", |asking, _| {
                ask(asking)
            });
        tools.extend([ask.tag(ToolTag::Flow), sleep::tool(), end.tag(ToolTag::Flow).ends_turn()]);
        tools
    }

    fn prompts(&'static self) -> Vec<Prompt> {
        prompts::declared()
    }

    async fn start(&'static self) -> Result<()> {
        let settings = Settings::now()?;
        // A full disk must not keep the bot from starting.
        if conversations::is_main() {
            logged("creating the constitution", constitution::begin().await);
            logged("setting the heartbeat", heartbeat::follow(&settings).await);
        }
        logged("resuming sleep", sleep::resume().await);
        let InMind { handoff, reminder_armed, unread_files } = logged("reading its state", self.kept.load().await);
        self.handoff.resume(handoff);
        self.reminder.resume(reminder_armed);
        self.memory.resume(&unread_files).await;
        Ok(())
    }

    async fn stop(&'static self) -> Result<Vec<OutsideCheck>> {
        let unread_files = self.memory.unread().await;
        let now = InMind { handoff: self.handoff.progress(), reminder_armed: self.reminder.is_armed(), unread_files };
        logged("storing its state", self.kept.store(now).await);
        Ok(Vec::new())
    }

    async fn settings_changed(&'static self) -> Result<()> {
        insula_sdk::mount::description_changed();
        insula_sdk::mount::page_changed();
        heartbeat::follow(&Settings::now()?).await
    }

    async fn timer_due(&'static self, timer: Timer) -> Result<WakeUp> {
        if timer.id == heartbeat::TIMER {
            self.heartbeat.due(&timer).await
        } else if let Some(alarm) = alarms::Alarm::of(&timer) {
            alarm.ring().await
        } else {
            sleep::wake_from(&timer.id, sleep::Cause::TimeUp).await.map(|()| WakeUp::default())
        }
    }

    async fn render(&'static self, _key: String, _payload: String) -> Result<Option<NewEvent>> {
        self.heartbeat.render().await
    }

    async fn notify(&'static self, notice: Notice) -> Result<()> {
        match notice {
            Notice::TurnEnded(turn) => {
                let reminded = logged("the send reminder", self.reminder.turn_ended(&turn).await);
                self.handoff.turn_ended(&turn, reminded);
            }
            Notice::HandoffEnded => {
                self.tidy.begin();
                self.session_replaced().await;
            }
            Notice::Delivered(_) | Notice::Discarded(_) => {}
        }
        Ok(())
    }

    async fn page(&'static self, language: String) -> Result<PageContent> {
        page::content(Language::of(&language), self.tidy.is_running()).await
    }

    async fn act(&'static self, key: String, _arguments: String, language: String) -> Result<String> {
        match key.as_str() {
            page::FACTORY_TEXT => page::write_factory_text(Language::of(&language)).await,
            page::WAKE => page::wake(Language::of(&language)).await,
            _ => Err(Error::NotFound(format!("there is no action named {key:?}"))),
        }
    }
}

impl Persona for Companion {
    async fn sessions(&'static self) -> Result<Vec<Session>> {
        sessions::declared(&Settings::now()?).await
    }

    async fn prefix(&'static self, worlds: Vec<WorldPrompt>) -> Result<Vec<Segment>> {
        prefix::segments(&worlds, &Settings::now()?).await
    }

    async fn on_moment(&'static self, moment: Moment) -> Result<()> {
        match moment {
            Moment::Opening(Opening::Cleared) => {
                self.session_replaced().await;
                prefix::forget_index().await
            }
            Moment::GateKeyword(gate) => sleep::wake_from(&gate, sleep::Cause::WakeWord).await,
            other => notices::tell(other).await,
        }
    }

    async fn on_delivery(&'static self, events: Vec<Event>) -> Result<Vec<NewEvent>> {
        let settings = Settings::now()?;
        self.reminder.delivering(&events);
        logged("storing its state", self.kept.outdate().await);
        logged("putting off the heartbeat", heartbeat::delivering(&events, &settings).await);

        let mut lines = Vec::new();
        lines.extend(logged("telling the time", notices::time_line().await));
        lines.extend(logged("looking at sleep", sleep::delivering(&events).await));
        lines.extend(logged("looking for late alarms", alarms::late_lines(&events, &settings).await));
        lines.extend(logged("measuring the context", self.handoff.delivering(&events, &settings).await));
        // One lasting line would keep the whole message in the context.
        let ephemeral = events.iter().all(|event| event.ephemeral && event.origin == Origin::Internal);
        Ok(lines.into_iter().map(|line| NewEvent { ephemeral, ..line }).collect())
    }

    async fn on_handoff(&'static self, request: HandoffRequest) -> Result<Option<Tail>> {
        let settings = Settings::now()?;
        logged("renewing the Memory index", prefix::forget_index().await);
        let condensed = self.handoff.condense(&request, &settings).await?;
        let is_tidied = settings.tidy && conversations::is_main();
        self.tidy.prepare(Some(condensed.for_tidying).filter(|record| is_tidied && !record.is_empty()));
        Ok(condensed.tail)
    }

    async fn think(&'static self, task: Task) -> Result<String> {
        forks::think(task).await
    }
}

insula_sdk::export_persona!(Companion, include_str!("../plugin.toml"));
