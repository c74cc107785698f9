//! Every line of a channel is stored, as a candidate. At delivery the model gets one event for each channel, with
//! all the lines that name the bot and a sample of the rest.

use std::collections::BTreeMap;

use insula_chat::{Chat, Message};
use insula_sdk::events::{self, Candidate};
use insula_sdk::{NewEvent, Origin, Projection, QueuedCandidate, Result, quote};
use serde::{Deserialize, Serialize};

use crate::line::fold;

/// Even lines that name the bot are sampled beyond this.
const ADDRESSED: usize = 200;

#[derive(Serialize, Deserialize)]
struct Facts {
    channel: String,
    sender: String,
    addressed: bool,
}

pub async fn offer(chat: &Chat, message: Message) -> Result<()> {
    let (channel, sender) = (fold(&message.room.id), fold(&message.sender.id));
    let value = serde_json::to_string(&Facts { channel, sender, addressed: message.addressed })?;
    let gate_text = message.text.clone();
    let event = chat.event(message);
    let (projector, origin, trigger) = ("channels".into(), Origin::External, event.trigger);
    events::push_candidate(
        Candidate { projector, sources: vec![event], value, gate_text, origin, trigger },
        Vec::new(),
    )
    .await?;
    Ok(())
}

/// Takes each sender's newest line, then each one's second newest, and so on, so that no one crowds out the others.
fn fair_share<'a>(lines: impl DoubleEndedIterator<Item = &'a (usize, Facts)>, most: usize) -> Vec<usize> {
    let mut seen = BTreeMap::new();
    let with_rank = |(position, facts): &'a (usize, Facts)| {
        (*seen.entry(&facts.sender).and_modify(|count| *count += 1).or_insert(0), *position)
    };
    let mut ranked: Vec<(usize, usize)> = lines.rev().map(with_rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(most).map(|(_, position)| position).collect()
}

pub fn project(candidates: &[QueuedCandidate], sample: usize) -> Result<Vec<Projection>> {
    let mut channels: BTreeMap<String, Vec<(usize, Facts)>> = BTreeMap::new();
    for (position, candidate) in candidates.iter().enumerate() {
        let facts: Facts = serde_json::from_str(&candidate.value)?;
        channels.entry(facts.channel.clone()).or_default().push((position, facts));
    }
    let digest = |(channel, lines): (String, Vec<(usize, Facts)>)| {
        let share =
            |addressed, most| fair_share(lines.iter().filter(move |(_, facts)| facts.addressed == addressed), most);
        let mut chosen = [share(true, ADDRESSED), share(false, sample)].concat();
        chosen.sort_unstable();

        let (shown, total) = (chosen.len(), lines.len());
        let heading = (shown < total)
            .then(|| format!("{} is busy. These are {shown} of its {total} new lines.", quote(&channel)));
        let sources = chosen.iter().flat_map(|position| &candidates[*position].sources);
        let text: Vec<_> = heading.into_iter().chain(sources.map(|event| event.text.clone())).collect();
        // A line that names the bot says how to answer it.
        let named = lines.iter().rfind(|(_, facts)| facts.addressed);
        let meta = named.and_then(|(position, _)| candidates[*position].sources.first()?.meta.clone());
        let event = NewEvent { meta, ..NewEvent::external("irc.channel", text.join("\n")) };
        Projection { candidates: chosen.into_iter().map(|position| position as u32).collect(), event }
    };
    Ok(channels.into_iter().map(digest).collect())
}
