//! Hands a mount its notices and output in order, so that neither the bus nor the stream ever waits for a plugin.

use std::sync::Arc;

use futures::future::join_all;
use tokio::sync::mpsc;

use crate::mounts::mount::{MAIL_QUEUE, Mail, Mount};
use crate::mounts::seat::Seat;
use crate::state::link::Link;
use crate::types::{Notice, TurnReport};

pub(crate) async fn carry_mail(link: Arc<Link>, mount: Arc<Mount>, mut queue: mpsc::Receiver<Mail>) {
    let mut batch = Vec::new();
    let may_prompt = || link.read(|bot| bot.roster().seat(&mount.terms).is_ok_and(|seat| seat.grants.prompt));
    while mount.terms.ended.run_until_cancelled(queue.recv_many(&mut batch, MAIL_QUEUE)).await.is_some() {
        let mut batch = batch.drain(..).peekable();
        while let Some(mail) = batch.next() {
            mount.settled().await;
            let handed = match mail {
                Mail::Notice(notice) => mount.hook(mount.plugin.notify(notice)).await,
                Mail::Moment(moment) => mount.hook(async { mount.persona()?.on_moment(moment).await }).await,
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

/// Waits for the Persona first, and then for the Worlds together. Only observers learn what a turn said and did. Of a
/// guest's conversation, the Worlds that route it learn that a turn has ended, and no World learns more.
pub(super) async fn notify_all(link: &Link, notice: Notice) {
    let as_granted = |seat: &Seat, may_observe: bool| match &notice {
        Notice::TurnEnded(report) if !may_observe => {
            let report = TurnReport { final_text: String::new(), tools: Vec::new(), ..report.clone() };
            (seat.mount.clone(), Notice::TurnEnded(report))
        }
        notice => (seat.mount.clone(), notice.clone()),
    };
    let (mut mail, routers): (Vec<_>, Vec<_>) = link.read_company(|company| {
        let routers = company.routers().filter(|_| !link.id().is_main() && matches!(notice, Notice::TurnEnded(_)));
        let onlookers = company.onlookers().map(|seat| as_granted(seat, seat.grants.observe));
        (onlookers.collect(), routers.map(|seat| as_granted(seat, false)).collect())
    });
    routers.into_iter().for_each(|(mount, notice)| mount.post(Mail::Notice(notice)));
    let worlds = mail.split_off(mail.len().min(1));
    for group in [mail, worlds] {
        join_all(group.iter().map(|(mount, notice)| mount.notify_and_wait(notice.clone()))).await;
    }
}
