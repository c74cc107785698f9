//! Whole bots in virtual time, under every fault at once. A seed decides everything, so a failure replays exactly.
//!
//! `INSULA_SEEDS=FROM..TO` chooses the seeds. The first one that fails is run again, and its trace is printed.

mod checks;
mod crowd;
mod disk;
mod fixed;
mod life;
mod model;
mod play;
mod plugins;
mod scenario;
mod stage;

use std::ops::Range;

use play::play;
use scenario::{Crash, Scenario};
use stage::Counts;

/// Few enough to run after each edit. `tests/run` takes more.
const SEEDS: Range<u64> = 0..100;
const FAULTS_SHOWN: usize = 20;

/// What a run of the default size must get to, or the checks prove less than they seem to.
const PATHS: [&str; 22] = [
    "crashes",
    "shutdowns",
    "refused writes",
    "requests",
    "failed requests",
    "unsent attempts",
    "overflows",
    "handoffs",
    "clears",
    "tool runs",
    "calls cut off by a crash",
    "fork requests",
    "handed back",
    "wake-ups",
    "duplicates",
    "delivered",
    "hidden",
    "drained",
    "withdrawn",
    "discarded",
    "projected",
    "passed over",
];

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("INSULA_SEEDS") else { return SEEDS };
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse::<u64>().ok()?..to.parse::<u64>().ok()?));
    range.filter(|range| !range.is_empty()).expect("INSULA_SEEDS must look like 0..1000, and its end is left out")
}

#[derive(Default)]
struct Campaign {
    runs: u64,
    counts: Counts,
    faults: Vec<String>,
}

impl Campaign {
    /// Returns how many writes the scenario made.
    fn run(&mut self, name: &str, scenario: &Scenario) -> u64 {
        let outcome = play(scenario, false);
        if let Some(fault) = outcome.fault {
            if self.faults.is_empty() {
                println!("{name}: {:?}\n{}", scenario.setup, play(scenario, true).trace.join("\n"));
            }
            self.faults.push(format!("{name}: {fault}"));
        }
        self.runs += 1;
        for (what, count) in &outcome.counts {
            *self.counts.entry(*what).or_default() += *count;
        }
        outcome.counts.get("writes").copied().unwrap_or(0)
    }

    fn finish(&self, paths: &[&str]) {
        let counts: Vec<String> = self.counts.iter().map(|(what, count)| format!("{count} {what}")).collect();
        println!("{} runs: {}", self.runs, counts.join(", "));
        let shown = self.faults[..self.faults.len().min(FAULTS_SHOWN)].join("\n");
        assert!(self.faults.is_empty(), "{} of {} runs failed:\n{shown}", self.faults.len(), self.runs);
        for path in paths {
            assert!(self.counts.contains_key(*path), "no run got to any {path}");
        }
    }
}

#[test]
fn random_faults_lose_nothing_and_repeat_nothing() {
    let mut campaign = Campaign::default();
    for seed in seeds() {
        campaign.run(&format!("seed {seed}"), &Scenario::random(seed));
    }
    let paths: &[&str] = if campaign.runs >= SEEDS.end { &PATHS } else { &[] };
    campaign.finish(paths);
}

#[test]
fn a_crowd_with_crashes_and_sleeps_shares_no_canary() {
    let mut campaign = Campaign::default();
    // Each takes as long as several of the others.
    for seed in seeds().filter(|seed| seed % 5 == 0) {
        campaign.runs += 1;
        match crowd::play(seed) {
            Ok(counts) => {
                counts.into_iter().for_each(|(what, count)| *campaign.counts.entry(what).or_default() += count)
            }
            Err(fault) => campaign.faults.push(format!("seed {seed}: {fault}")),
        }
    }
    campaign.finish(if campaign.runs >= SEEDS.end / 5 { &crowd::PATHS } else { &[] });
}

#[test]
fn a_crash_at_any_write_loses_nothing_and_repeats_nothing() {
    let mut campaign = Campaign::default();
    for (name, mut scenario) in fixed::scenarios() {
        for at in 1..=campaign.run(name, &scenario) {
            let (before, after) = (Crash { at, applied: false }, Crash { at, applied: true });
            let in_recovery = Crash { at: at + 1, applied: true };
            for crashes in [vec![before], vec![after], vec![after, in_recovery]] {
                scenario.setup.crashes = crashes;
                campaign.run(&format!("{name} with {:?}", scenario.setup.crashes), &scenario);
            }
        }
    }
    campaign.finish(&["calls cut off by a crash", "handed back", "drained", "overflows", "wake-ups", "projected"]);
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        let scenario = Scenario::random(seed);
        let (first, second) = (play(&scenario, true).trace, play(&scenario, true).trace);
        assert_eq!(first.iter().zip(&second).find(|(one, other)| one != other), None, "seed {seed}");
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
}
