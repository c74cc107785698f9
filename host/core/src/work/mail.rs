//! Hands a mount its notices and output in order, so that neither the bus nor the stream ever waits for a plugin.

use std::sync::Arc;

use futures::future::join_all;
use tokio::sync::mpsc;

use crate::mounts::mount::{MAIL_QUEUE, Mail, Mount};
use crate::mounts::seat::Seat;
use crate::state::link::Link;
use crate::types::{Notice, TurnReport};

pub(crate) async fn carry_mail(link: Arc<Link>, mount: Arc<Mount>, mut queue: mpsc::Receiver<Mail>) {
    let (persona, mut batch) = (link.persona(), Vec::new());
    let may_prompt = || link.read(|bot| bot.roster().seat(&mount.terms).is_ok_and(|seat| seat.grants.prompt));
    while mount.terms.ended.run_until_cancelled(queue.recv_many(&mut batch, MAIL_QUEUE)).await.is_some() {
        let mut batch = batch.drain(..).peekable();
        while let Some(mail) = batch.next() {
            mount.settled().await;
            let handed = match mail {
                Mail::Notice(notice) => mount.hook(mount.plugin.notify(notice)).await,
                Mail::Moment(moment) => mount.hook(persona.on_moment(moment)).await,
                Mail::Observation(seen, reply) => {
                    let (step, observation) = Arc::unwrap_or_clone(seen);
                    mount.hook(mount.plugin.observe(step, observation)).await.map(|text| match (text, reply) {
                        (Some(text), Some(reply)) => drop(reply.send(text)),
                        (Some(_), None) if !may_prompt() => {
                            mount.terms.deny("adding text to the prompt needs the `prompt` grant");
                        }
                        _ => {}
                    })
                }
                Mail::Marker(reached) => {
                    let _given_up = reached.send(());
                    continue;
                }
                Mail::Output(first) => {
                    let mut steps = vec![first];
                    while let Some(Mail::Output(step)) = batch.next_if(|mail| matches!(mail, Mail::Output(_))) {
                        steps.push(step);
                    }
                    mount.hook(mount.plugin.tap(steps)).await
                }
            };
            mount.shrug("a notice", handed);
        }
    }
}

/// Waits for the Persona first, and then for the visible Worlds together. Only observers learn what a turn said and
/// did.
pub(super) async fn notify_all(link: &Link, notice: Notice) {
    let as_granted = |seat: &Seat| match &notice {
        Notice::TurnEnded(report) if !seat.grants.observe => {
            Notice::TurnEnded(TurnReport { final_text: String::new(), tools: Vec::new(), ..report.clone() })
        }
        notice => notice.clone(),
    };
    let mut mail: Vec<_> =
        link.read(|bot| bot.roster().visible().map(|seat| (seat.mount.clone(), as_granted(seat))).collect());
    let worlds = mail.split_off(mail.len().min(1));
    for group in [mail, worlds] {
        join_all(group.iter().map(|(mount, notice)| mount.notify_and_wait(notice.clone()))).await;
    }
}
