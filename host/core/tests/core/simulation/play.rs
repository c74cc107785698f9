//! Plays a scenario through as many processes as it takes. Each has a runtime of its own, and a crash drops that.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use insula_core::{Clock, Core, Millis, PERSONA, Trigger, VirtualClock};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::checks;
use super::life::{Config, Life};
use super::scenario::{Scenario, Sort, Step, WORLDS};
use super::stage::{Counts, START, Stage};

/// Longer than a timer and two of the longest back-offs.
const SETTLE: Duration = Duration::from_secs(40 * 60);
const QUIET: Duration = Duration::from_secs(2 * 3600);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);

pub struct Outcome {
    pub fault: Option<String>,
    pub counts: Counts,
    pub trace: Vec<String>,
}

enum End {
    Crashed,
    ShutDown,
    AtRest,
}

thread_local! {
    static FIRST_PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Tokio swallows a task's panic, and a later crash would hide that the task is gone.
fn watch_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            FIRST_PANIC.set(FIRST_PANIC.take().or_else(|| Some(panic.to_string())));
            usual(panic);
        }));
    });
    FIRST_PANIC.set(None);
}

pub fn play(scenario: &Scenario, tracing: bool) -> Outcome {
    watch_panics();
    let stage = Arc::new(Stage::new(scenario.setup.clone(), tracing));
    let failed_check = catch_unwind(AssertUnwindSafe(|| lives(&stage, scenario).err())).unwrap_or(None);
    let (fault, counts) = stage.books(|books| (books.fault.take(), std::mem::take(&mut books.counts)));
    Outcome { fault: FIRST_PANIC.take().or(fault).or(failed_check), counts, trace: stage.take_trace() }
}

fn lives(stage: &Arc<Stage>, scenario: &Scenario) -> Result<(), String> {
    let mut config = Config { mounted: BTreeSet::from(WORLDS), provider: scenario.setup.provider };
    let mut steps = scenario.steps.iter();
    let mut now = START;
    loop {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().expect("a runtime");
        let mut core: Weak<Core> = Weak::new();
        let (end, ended_at) = runtime.block_on(async {
            let (clock, dead) = (Arc::new(VirtualClock::starting_at(now)), CancellationToken::new());
            stage.begin_life(clock.clone());
            let run = format!("run-{}", stage.count("lives"));
            stage.note(|| format!("{run} begins"));
            let lived = async {
                let opened = Life::open(stage, &mut config, &run, clock.clone(), dead.clone()).await;
                let life = opened.map_err(|why| format!("{run} did not open: {why}"))?;
                core = Arc::downgrade(&life.core);
                live(life, &mut steps, &run).await
            };
            let end: Result<End, String> = tokio::select! {
                biased;
                () = dead.cancelled() => Ok(End::Crashed),
                end = timeout(LONGEST_LIFE, lived) => end.unwrap_or_else(|_| Err("a step never returned".to_owned())),
            };
            (end, clock.now())
        });
        drop(runtime);
        let end = end?;
        if core.strong_count() > 0 {
            return Err("Core outlived its runtime".into());
        }
        match end {
            End::Crashed => stage.count("crashes"),
            End::ShutDown => stage.count("shutdowns"),
            End::AtRest => return Ok(()),
        };
        let downtimes: [Millis; 3] = [50, 5000, 600_000];
        now = ended_at + downtimes[stage.roll(3) as usize];
    }
}

async fn live(mut life: Life<'_>, steps: &mut std::slice::Iter<'_, Step>, run: &str) -> Result<End, String> {
    let stage = life.stage;
    for step in steps {
        stage.note(|| format!("STEP {step:?}"));
        match step {
            Step::Kill => return Ok(End::Crashed),
            Step::Shutdown => {
                life.core.shutdown().await;
                return Ok(End::ShutDown);
            }
            step => {
                if let Err(why) = life.perform(step).await {
                    stage.note(|| format!("the step failed: {why}"));
                }
            }
        }
        stage.books(|books| books.life.settling = None);
    }

    stage.note(|| "the faults end".into());
    life.calm_down().await.map_err(|why| format!("the bot could not be set free: {why}"))?;
    sleep(SETTLE).await;
    // First without a new event, which would hide a turn that is never taken up again.
    checks::nothing_is_stuck(stage).await?;
    let persona = life.host(PERSONA).map_err(|why| why.message)?;
    stage.push(PERSONA, &persona, &[Sort::Durable], Some(Trigger::Flush), false).await;
    sleep(SETTLE).await;

    let work = || stage.books(|books| (books.counts.get("requests").copied(), books.counts.get("writes").copied()));
    let before = work();
    sleep(QUIET).await;
    if work() != before {
        return Err(format!("requests and writes went on at rest, from {before:?} to {:?}", work()));
    }
    checks::at_rest(stage, &life.core, run).await.map(|()| End::AtRest)
}
