//! Shares a batch out among what waits, when not all of it fits.

use std::collections::{HashMap, HashSet, VecDeque};

use super::queued::{Asker, Queued};

/// The positions of the next batch. Where not all fit, the operator goes first, then Worlds and lanes with little
/// waiting, then whoever addressed the bot, so that none of them waits behind a flood.
pub(crate) fn choose(queue: &VecDeque<Queued>, room: u64, at_least_one: bool) -> HashSet<usize> {
    if queue.iter().map(|item| item.tokens).sum::<u64>() <= room {
        return (0..queue.len()).collect();
    }
    let (sources, lanes) =
        (lightest(queue, |item| &item.source, room / 4), lightest(queue, |item| &item.lane, room / 4));
    let rank = |item: &Queued| match item.asker {
        Asker::Operator => 0,
        _ if sources.contains(&*item.source) || lanes.contains(&*item.lane) => 1,
        Asker::Person => 2,
        Asker::Nobody => 3,
    };
    let (mut chosen, mut used) = (HashSet::new(), 0);
    for turn in 0..=3 {
        for (position, item) in queue.iter().enumerate().filter(|(_, item)| rank(item) == turn) {
            if used + item.tokens > room && !(at_least_one && chosen.is_empty()) {
                break;
            }
            used += item.tokens;
            chosen.insert(position);
        }
    }
    chosen
}

/// The groups with the least waiting, as many as fit `room` whole.
fn lightest(queue: &VecDeque<Queued>, group: fn(&Queued) -> &str, room: u64) -> HashSet<&str> {
    let mut groups: HashMap<&str, (u64, usize)> = HashMap::new();
    for (position, item) in queue.iter().enumerate() {
        groups.entry(group(item)).or_insert((0, position)).0 += item.tokens;
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by_key(|(_, size)| *size);
    let mut used = 0;
    let fitting = groups.into_iter().take_while(|(_, (tokens, _))| {
        used += tokens;
        used <= room
    });
    fitting.map(|(name, _)| name).collect()
}
