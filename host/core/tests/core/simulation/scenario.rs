//! What is to happen to a bot, as data.

use fastrand::Rng;
use insula_core::{Failure, PERSONA, Trigger};

/// A mount's id.
pub type Who = &'static str;

pub const WORLDS: [Who; 2] = ["a", "b"];
const TRIGGERS: [Trigger; 5] =
    [Trigger::Piggyback, Trigger::Debounce, Trigger::Flush, Trigger::Preempt, Trigger::Interrupt];

/// The sorts of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Plain,
    Keyed(u8),
    StoreOnly,
    /// Internal, and so not kept through a restart.
    Fleeting,
    Ephemeral,
    Durable,
    OperatorLine,
    /// Larger than any narrow window.
    Oversized,
    Picture,
    /// The wake-up of the timer with this number.
    Wake(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Wide,
    /// It refuses requests over `window` tokens, and says so beforehand only if `known`.
    Narrow {
        window: u64,
        known: bool,
    },
    WithFallback,
    Missing,
}

/// One response of the model. The lists are names of tools.
#[derive(Clone, Debug)]
pub enum Reply {
    Say,
    Silent,
    Call(Vec<String>),
    /// The output cap ends it within its last call.
    Cut(Vec<String>),
    /// It fails after these calls.
    Break(Vec<String>, Failure),
    Fail(Failure),
    Hang,
}

#[derive(Clone, Debug)]
pub enum Step {
    Wait(u64),
    Push(Who, Vec<Sort>, Option<Trigger>),
    Candidate(Who, Vec<Sort>, Option<Trigger>),
    Defer(Who, Option<Trigger>),
    Drain(Who),
    /// The number counts back from the last event that was acknowledged.
    Withdraw(usize),
    Promote(usize, Trigger),
    SetTimer(Who, i64),
    CancelLastTimer,
    Pause(bool),
    Stop,
    Discard,
    Gate(u32),
    Ungate {
        deliver: bool,
    },
    /// Mounts the World, or restarts it.
    Mount(Who),
    Unmount(Who),
    Show(Who, bool),
    Fork,
    Think(Who),
    Switch(Provider),
    Handoff,
    Clear,
    /// The main session's next responses.
    Script(Vec<Reply>),
    RefuseWrites(i64),
    Shutdown,
    /// A crash between writes.
    Kill,
}

#[derive(Clone, Copy, Debug)]
pub struct Crash {
    /// The number of the commit, counted from 1 through all lives.
    pub at: u64,
    pub applied: bool,
}

#[derive(Clone, Debug)]
pub struct Setup {
    pub seed: u64,
    /// Multiplies the chance of every fault in the model and the plugins.
    pub trouble: u32,
    /// The model calls tools without a script.
    pub improvises: bool,
    pub slow_disk: bool,
    pub provider: Provider,
    pub acting_tap: bool,
    pub user_delivery: bool,
    pub text_is_reply: bool,
    pub own_tail: bool,
    pub hard_rounds: Option<u32>,
    pub crashes: Vec<Crash>,
}

pub struct Scenario {
    pub setup: Setup,
    pub steps: Vec<Step>,
}

impl Scenario {
    pub fn random(seed: u64) -> Self {
        let dice = &mut Rng::with_seed(seed);
        let setup = Setup {
            seed: dice.u64(..),
            trouble: dice.u32(0..=3),
            improvises: true,
            slow_disk: dice.bool(),
            provider: provider(dice),
            acting_tap: dice.bool(),
            user_delivery: dice.u8(..4) == 0,
            text_is_reply: dice.u8(..4) == 0,
            own_tail: dice.bool(),
            hard_rounds: pick(dice, &[None, Some(1), Some(3), Some(8)]),
            crashes: (0..dice.u8(..5)).map(|_| Crash { at: dice.u64(1..120), applied: dice.bool() }).collect(),
        };
        let mut steps = Vec::new();
        for _ in 0..dice.u8(30..=40) {
            steps.push(step(dice));
            match dice.u8(..20) {
                0..=5 => {}
                6..=10 => steps.push(Step::Wait(dice.u64(1..60))),
                11..=15 => steps.push(Step::Wait(dice.u64(60..3000))),
                16..=18 => steps.push(Step::Wait(dice.u64(3000..20_000))),
                _ => steps.push(Step::Wait(dice.u64(20_000..400_000))),
            }
        }
        Self { setup, steps }
    }
}

fn pick<T: Copy>(dice: &mut Rng, choices: &[T]) -> T {
    choices[dice.usize(..choices.len())]
}

fn provider(dice: &mut Rng) -> Provider {
    match dice.u8(..12) {
        0 => Provider::Missing,
        1..=2 => Provider::WithFallback,
        3..=5 => Provider::Wide,
        _ => Provider::Narrow { window: dice.u64(1500..2200), known: dice.bool() },
    }
}

fn sorts(dice: &mut Rng, external_only: bool) -> Vec<Sort> {
    let sort = |dice: &mut Rng| match dice.u8(..if external_only { 14 } else { 21 }) {
        0..=7 => Sort::Plain,
        8..=10 => Sort::Keyed(dice.u8(..3)),
        11..=12 => Sort::Oversized,
        13 => Sort::Picture,
        14 => Sort::StoreOnly,
        15..=16 => Sort::Fleeting,
        17 => Sort::Ephemeral,
        18 => Sort::Durable,
        _ => Sort::OperatorLine,
    };
    let count = pick(dice, &[1, 1, 1, 2, 4]);
    (0..count).map(|_| sort(dice)).collect()
}

fn step(dice: &mut Rng) -> Step {
    let world = pick(dice, &WORLDS);
    let anyone = if dice.u8(..5) == 0 { PERSONA } else { world };
    let trigger = dice.bool().then(|| pick(dice, &TRIGGERS));
    match dice.u8(..100) {
        0..=36 => Step::Push(anyone, sorts(dice, false), trigger),
        37..=42 => Step::Candidate(world, sorts(dice, true), trigger),
        43..=45 => Step::Defer(world, trigger),
        46..=47 => Step::Drain(world),
        48..=50 => Step::Withdraw(dice.usize(..3)),
        51..=53 => Step::Promote(dice.usize(..3), pick(dice, &TRIGGERS)),
        54..=59 => Step::SetTimer(anyone, pick(dice, &[-1000, 0, 20, 2000, 30_000, 300_000])),
        60 => Step::CancelLastTimer,
        61..=62 => Step::Pause(true),
        63..=67 => Step::Pause(false),
        68..=69 => Step::Stop,
        70 => Step::Discard,
        71..=72 => Step::Gate(dice.u32(1..6)),
        73..=76 => Step::Ungate { deliver: dice.u8(..4) > 0 },
        77..=79 => Step::Mount(world),
        80 => Step::Unmount(world),
        81..=83 => Step::Show(world, dice.u8(..3) > 0),
        84..=85 => Step::Fork,
        86 => Step::Think(world),
        87..=89 => Step::Switch(provider(dice)),
        90..=91 => Step::Handoff,
        92 => Step::Clear,
        93..=95 => Step::RefuseWrites(pick(dice, &[10, 1500, 8000])),
        96..=97 => Step::Shutdown,
        _ => Step::Kill,
    }
}
