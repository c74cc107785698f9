//! A World's request that the Persona think about something.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::mounts::mount::Mount;
use crate::mounts::terms::Terms;
use crate::state::bot_state::BotState;
use crate::state::link::Link;
use crate::types::{Ending, Errand, Error, PERSONA, Result, Thought};

pub(crate) struct Brief {
    pub text: String,
    /// The World's own, by the names that the model knows.
    pub tools: Vec<String>,
    pub rounds: Option<u32>,
    /// The mounts that wait for the answer.
    pub chain: Vec<Arc<str>>,
}

/// The Persona answers in a task of its own, so that a World that gives up leaves it a signal and time to end.
pub(crate) async fn think(link: &Arc<Link>, world: &Arc<Terms>, brief: Brief) -> Result<String> {
    let persona = link.mount(PERSONA)?;
    let given_up = world.ended.child_token();
    let _give_up_on_drop = given_up.clone().drop_guard();
    let (own, world) = (link.clone(), world.clone());
    let task = link.spawn(async move { ask(&own, &persona, &world, brief, given_up).await });
    task.await.unwrap_or_else(|_| Err(Error::failed("the request was dropped")))
}

async fn ask(
    link: &Link,
    persona: &Mount,
    world: &Arc<Terms>,
    brief: Brief,
    given_up: CancellationToken,
) -> Result<String> {
    let count = |change: i32| {
        let world = world.clone();
        move |bot: &mut BotState| {
            let seat = bot.commons.roster.seat_mut(&world)?;
            seat.thinking = seat.thinking.saturating_add_signed(change);
            Ok::<_, Error>(seat.thinking)
        }
    };
    let (running, end) = (link.remote.ask_quietly(count(1)).await??, count(-1));
    let _in_flight = link.remote.on_drop(move |bot| drop(end(bot)));
    let Brief { text, tools, rounds, chain } = brief;
    let chain = chain.into_iter().chain([PERSONA.into()]).collect();
    let ticket = link.open_call(persona, Errand { chain, ..Errand::default() });
    let task =
        Thought { handle: ticket.handle.clone(), world: world.id.to_string(), brief: text, tools, rounds, running };
    let signal = async {
        given_up.cancelled().await;
        ticket.handle.end(Ending::Cancelled);
        std::future::pending().await
    };
    let thinker = persona.persona()?;
    let answer = ticket.run(persona.terms.spec.tool_deadline, persona.while_mounted(thinker.think(task)));
    tokio::select! { biased; never = signal => never, answer = answer => answer }
}
