//! Does a conversation's jobs.

use std::sync::Arc;

use super::gather::gather;
use super::ledger;
use super::letters::send_letters;
use super::mail::notify_all;
use super::pictures::{add_pictures, unshown_events};
use super::prefix::{build_prefix, read_sessions};
use super::round::run_round;
use crate::conversation::job::{Done, Illustrated, Illustration, Job};
use crate::state::link::Link;
use crate::types::{Errand, Halted, HandoffRequest, PERSONA, Record, Result, Tail};

pub(crate) async fn run_job(link: &Arc<Link>, job: Job) -> Result<Done, Halted> {
    Ok(match job {
        Job::Sessions => {
            // The caps are looked at next. If this fails, so will the call's own reservation, which says why.
            let _unread = ledger::standings(link).await;
            Done::Sessions(read_sessions(link).await)
        }
        Job::Prefix { edition } => Done::Prefix { edition, built: build_prefix(link).await },
        Job::Head => Done::Head(
            link.ask_persona("the session head", |persona| async move { persona.session_head().await }).await,
        ),
        Job::Hook(moment) => {
            link.ask_persona("a hook", |persona| async move { persona.on_moment(moment).await }).await;
            Done::Told
        }
        Job::Notify(notice) => {
            notify_all(link, *notice).await;
            Done::Told
        }
        Job::Gather(gathering) => Done::Gathered(gather(link, gathering).await?),
        Job::Reread { cursors, why } => Done::Reread { events: link.events(cursors).await?, why },
        Job::Tail { snapshot, hard_tokens, unanswered } => {
            let tail = ask_for_tail(link, snapshot, hard_tokens).await;
            Done::Tail { tail, unanswered: link.events(unanswered).await? }
        }
        Job::Illustrate(illustration) => {
            let Illustration { mut request, accepts, mut gallery, unanswered } = *illustration;
            add_pictures(link, &mut request, &accepts, &mut gallery).await;
            let unshown = unshown_events(link, &request, &unanswered).await?;
            Done::Illustrated(Illustrated { request, gallery, unshown })
        }
        Job::Round(plan) => Done::Round(run_round(link, *plan).await?.map(Box::new)),
        Job::Send { letters, turn, stop } => {
            let (writes, lapses) = send_letters(link, &letters, turn, &stop).await;
            Done::Sent { letters, writes, lapses }
        }
    })
}

async fn ask_for_tail(link: &Link, snapshot: Vec<Arc<Record>>, hard_tokens: Option<u64>) -> Option<Tail> {
    let mount = link.mount(PERSONA).ok()?;
    let persona = mount.persona().ok()?;
    let ticket = link.open_call(&mount, Errand { chain: vec![mount.terms.id.clone()], ..Errand::default() });
    let request = HandoffRequest { handle: ticket.handle.clone(), snapshot, hard_tokens };
    let call = ticket.run(mount.terms.spec.tool_deadline, mount.while_mounted(persona.on_handoff(request)));
    mount.shrug("on-handoff", call.await).flatten()
}
