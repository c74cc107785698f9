use insula_core::{Error, PERSONA, ToolPolicy};

use super::plugin::{Plugin, dice, table};
use crate::mount::plan::{Choice, Fallback, Found, Running, Step, Wanted, fallback, narrowed, plan};
use crate::mount::update::{Obstacle, Update};

const HISTORY: &str = "grants.history = true";
const APPROVED: &str = "approved = ['history']";
const REVOKED: &str = "approved = ['history']\nrevoked = ['history']";
const SIDES: &str = "settings.properties.sides = { type = 'integer', default = 6 }";
const SERVER: &str = "grants.network = ['setting:server']\nsettings.properties.server.type = 'string'";
const KEY: &str = "secrets.key.required = true";
const KEY_APPROVED: &str = "approved = ['secret:key']";
/// A setting that no mount can take live.
const LIMIT: &str = "memory_mib = 64";

#[derive(Clone)]
struct Case {
    id: &'static str,
    running: Option<Plugin>,
    in_force: &'static str,
    /// The settings with which the listed file has failed as an upgrade.
    failed_with: Option<&'static str>,
    noted: Option<Update>,
    wanted: &'static str,
    choice: Choice<Plugin>,
    may_stop: bool,
    listed: Option<Plugin>,
    is_declined: bool,
    kept: Option<Plugin>,
    has_key: bool,
    has_new_secret: bool,
}

/// A World that runs this plugin from the file that is listed, with the settings that are wanted.
fn running(plugin: Plugin, settings: &'static str) -> Case {
    Case {
        id: "dice",
        running: Some(plugin.clone()),
        in_force: settings,
        failed_with: None,
        noted: None,
        wanted: settings,
        choice: Choice::Follow,
        may_stop: true,
        listed: Some(plugin),
        is_declined: false,
        kept: None,
        has_key: false,
        has_new_secret: false,
    }
}

fn settled() -> Case {
    running(dice("1", ""), "")
}

fn stopped() -> Case {
    Case { running: None, ..settled() }
}

/// Its file has been replaced by one with this in its manifest.
fn replaced(rest: &str) -> Case {
    Case { listed: Some(dice("2", rest)), ..settled() }
}

fn step(case: &Case) -> Step {
    let (in_force, wanted) = (table(case.in_force), table(case.wanted));
    let config = case.running.as_ref().map(|plugin| plugin.manifest.with_defaults(in_force.config.clone().into()));
    let failed = case.failed_with.map(|settings| ("2".to_owned(), table(settings)));
    let running = case.running.as_ref().zip(config.as_ref()).map(|(plugin, config)| Running {
        settings: &in_force,
        code: plugin.code(),
        config,
        revoked: &in_force.revoked,
        secrets: "old",
        failed: failed.as_ref(),
        update: case.noted.as_ref(),
    });
    let choice = match &case.choice {
        Choice::Follow => Choice::Follow,
        Choice::Same => Choice::Same,
        Choice::Exactly(plugin) => Choice::Exactly(plugin.code()),
    };
    let secrets_set = Vec::from_iter(case.has_key.then(|| "key".to_owned()));
    let found = Found {
        listed: case.listed.as_ref().map(Plugin::code).ok_or_else(|| Error::not_found("gone")),
        is_declined: case.is_declined,
        kept: case.kept.as_ref().map(Plugin::code),
        secrets_set: &secrets_set,
        secrets: if case.has_new_secret { "new" } else { "old" },
    };
    plan(running.as_ref(), &Wanted { id: case.id, settings: &wanted, choice, may_stop: case.may_stop }, &found)
}

fn check<const N: usize>(cases: [(&str, Case, &str); N]) {
    for (name, case, expected) in cases {
        let told = match step(&case) {
            Step::Note(Some(update)) => {
                let grants: String = update.grants.iter().map(|grant| format!(" {}", grant.id)).collect();
                format!("Note({:?}{grants}{})", update.obstacle, if update.needs_input { ", input" } else { "" })
            }
            Step::Forbid(source, why) => format!("Forbid({source:?}, {:?})", why.kind),
            Step::Fail(why) => format!("Fail({why})"),
            step => format!("{step:?}"),
        };
        assert_eq!(told, expected, "{name}");
    }
}

#[test]
fn a_mount_that_does_not_run_starts_from_the_code_that_it_may() {
    let (kept, asked) = (Some(dice("0", "")), Choice::Exactly(dice("2", "")));
    check([
        ("from its file", stopped(), "Start(Listed)"),
        ("what served last comes first", Case { kept: kept.clone(), ..stopped() }, "Start(Kept)"),
        ("even if the file is unusable", Case { kept: kept.clone(), listed: None, ..stopped() }, "Start(Kept)"),
        ("but not before a request", Case { kept, choice: asked, ..stopped() }, "Start(Requested)"),
        ("with no code to keep", Case { choice: Choice::Same, ..stopped() }, "Start(Listed)"),
        ("with no file", Case { listed: None, ..stopped() }, "Fail(gone)"),
        ("unapproved", Case { listed: Some(dice("1", HISTORY)), ..stopped() }, "Forbid(Listed, Denied)"),
        ("approved", Case { listed: Some(dice("1", HISTORY)), wanted: APPROVED, ..stopped() }, "Start(Listed)"),
        ("no other code in its place", Case { kept: Some(dice("0", HISTORY)), ..stopped() }, "Forbid(Kept, Denied)"),
    ]);
}

#[test]
fn a_running_mount_is_disturbed_no_more_than_its_settings_need() {
    let (history, sides) = (running(dice("1", HISTORY), APPROVED), running(dice("1", SIDES), ""));
    let server = running(dice("1", SERVER), "approved = ['network:setting:server']\nconfig.server = 'a.example'");
    let elsewhere = "approved = ['network:setting:server']\nconfig.server = 'b.example'";
    check([
        ("nothing is new", settled(), "Keep"),
        ("a policy", Case { wanted: "tools.roll = 'ask'", ..settled() }, "Keep"),
        ("its own name spelt out", Case { wanted: "plugin = 'dice'", ..settled() }, "Keep"),
        ("a default spelt out", Case { wanted: "config.sides = 6", ..sides.clone() }, "Keep"),
        ("a setting", Case { wanted: "config.sides = 20", ..sides }, "Reconfigure"),
        ("a secret", Case { has_new_secret: true, ..settled() }, "Reconfigure"),
        ("a setting that a grant names", Case { wanted: elsewhere, ..server }, "Regrant"),
        ("a grant revoked", Case { wanted: REVOKED, ..history.clone() }, "Regrant"),
        ("a grant given back", Case { in_force: REVOKED, ..history.clone() }, "Regrant"),
        ("an approval withdrawn", Case { wanted: "", ..history }, "Forbid(Running, Denied)"),
        ("a limit", Case { wanted: LIMIT, ..settled() }, "Restart(Listed)"),
        ("a prefix", Case { wanted: "tool_prefix = 'my_'", ..settled() }, "Restart(Listed)"),
        ("another plugin that is missing", Case { wanted: "plugin = 'dyce'", listed: None, ..settled() }, "Fail(gone)"),
        (
            "a limit beside a newer file",
            Case { wanted: LIMIT, kept: Some(dice("1", "")), ..replaced("") },
            "Restart(Kept)",
        ),
    ]);
}

#[test]
fn a_newer_file_serves_unless_something_holds_it_back() {
    let both = format!("{HISTORY}\n{KEY}");
    let needs_key = Case { wanted: KEY_APPROVED, ..replaced(KEY) };
    check([
        ("nothing does", replaced(""), "Upgrade(Listed)"),
        ("the mount is to keep its code", Case { choice: Choice::Same, ..replaced("") }, "Keep"),
        ("it is gone", Case { listed: None, ..settled() }, "Note(Unusable)"),
        ("it was rolled back from", Case { is_declined: true, ..replaced(HISTORY) }, "Note(Declined history)"),
        ("it asks for more", replaced(HISTORY), "Note(Grants history)"),
        ("which is approved", Case { wanted: APPROVED, ..replaced(HISTORY) }, "Upgrade(Listed)"),
        ("it asks for more and lacks a secret", replaced(&both), "Note(Grants history secret:key, input)"),
        ("it lacks a secret", needs_key.clone(), "Note(Input, input)"),
        ("which is set", Case { has_key: true, ..needs_key }, "Upgrade(Listed)"),
        ("which is revoked", Case { wanted: "revoked = ['secret:key']", ..replaced(KEY) }, "Upgrade(Listed)"),
        (
            "the settings do not fit it",
            Case { wanted: "config.sides = 'six'", ..replaced(SIDES) },
            "Note(Input, input)",
        ),
        ("it has failed", Case { failed_with: Some(""), ..replaced("") }, "Keep"),
        ("with other settings", Case { failed_with: Some("config.sides = 2"), ..replaced("") }, "Upgrade(Listed)"),
    ]);
}

#[test]
fn an_obstacle_is_noted_once_and_taken_back_when_it_goes() {
    let Step::Note(noted) = step(&replaced(HISTORY)) else { panic!("it was not held back") };
    let Update { digest, version, obstacle, .. } = noted.clone().unwrap();
    assert_eq!((digest.as_deref(), version.as_deref(), obstacle), (Some("2"), Some("2"), Obstacle::Grants));
    let held = Case { noted: noted.clone(), ..replaced(HISTORY) };
    check([
        ("it stands", held.clone(), "Keep"),
        ("the old code still gets what is new", Case { has_new_secret: true, ..held }, "Reconfigure"),
        ("the old file is back", Case { noted, ..settled() }, "Note(None)"),
    ]);
}

#[test]
fn a_requested_version_runs_whatever_would_hold_a_file_back() {
    let asked = |plugin: Plugin, case: Case| Case { choice: Choice::Exactly(plugin), ..case };
    let limit = Case { wanted: LIMIT, ..settled() };
    let tried = Case { is_declined: true, failed_with: Some(""), ..replaced("") };
    let other_file = Plugin { name: "other.wasm".into(), ..dice("2", "") };
    check([
        ("a newer one", asked(dice("2", ""), settled()), "Upgrade(Requested)"),
        ("one that failed and was declined", asked(dice("2", ""), tried), "Upgrade(Requested)"),
        ("but none that is unapproved", asked(dice("2", HISTORY), settled()), "Forbid(Requested, Denied)"),
        ("the one that runs", asked(dice("1", ""), settled()), "Keep"),
        ("the one that runs, with a limit", asked(dice("1", ""), limit.clone()), "Restart(Requested)"),
        ("a newer one proves itself before a restart", asked(dice("2", ""), limit.clone()), "Upgrade(Requested)"),
        ("another file is no upgrade", asked(other_file, limit), "Restart(Requested)"),
    ]);
}

#[test]
fn during_a_batch_a_persona_takes_only_what_does_not_stop_it() {
    let persona = |id: &str, digest: &'static str| Plugin::new("persona", id, digest, "");
    let busy = Case {
        id: PERSONA,
        may_stop: false,
        ..running(persona("sage", "1"), "plugin = 'sage'\napproved = ['persona']")
    };
    let newer = Case { listed: Some(persona("sage", "2")), ..busy.clone() };
    let another =
        Case { wanted: "plugin = 'companion'", listed: Some(persona("companion", "3").bundled()), ..busy.clone() };
    let stranger = Case { wanted: "plugin = 'jester'", listed: Some(persona("jester", "4")), ..busy.clone() };
    check([
        ("a secret", Case { has_new_secret: true, ..busy }, "Reconfigure"),
        ("a newer file", newer.clone(), "AwaitBatch(Listed)"),
        ("that after the batch", Case { may_stop: true, ..newer }, "Upgrade(Listed)"),
        ("another Persona", another.clone(), "AwaitBatch(Listed)"),
        ("that after the batch too", Case { may_stop: true, ..another }, "Restart(Listed)"),
        ("one that is not approved is not waited for", stranger, "Forbid(Listed, Denied)"),
    ]);
}

#[test]
fn only_a_withdrawn_approval_stops_a_world() {
    for (id, is_running, why, expected) in [
        ("dice", true, Error::denied(""), Fallback::Stop),
        ("dice", true, Error::invalid(""), Fallback::Narrow),
        ("dice", true, Error::not_found(""), Fallback::Narrow),
        ("dice", false, Error::denied(""), Fallback::List),
        ("dice", false, Error::invalid(""), Fallback::List),
        (PERSONA, true, Error::denied(""), Fallback::Narrow),
    ] {
        assert_eq!(fallback(id, is_running, &why), expected, "{id} {is_running} {why:?}");
    }
}

#[test]
fn refused_settings_take_away_and_give_nothing() {
    let manifest = dice("1", "grants = { history = true, observe = true }").manifest;
    let old = "revoked = ['observe']\ntools.cheat = 'deny'";
    for (wanted, expected) in [
        ("", old),
        ("memory_mib = 1\nconfig.sides = 2\napproved = ['operator']\ntools.cheat = 'ask'", old),
        ("revoked = ['history', 'operator']", "revoked = ['observe', 'history']\ntools.cheat = 'deny'"),
        ("tools.'*' = 'ask'", "revoked = ['observe']\ntools = { cheat = 'deny', roll = 'ask' }"),
        ("tools = { '*' = 'off', roll = 'allow' }", "revoked = ['observe']\ntools.cheat = 'off'"),
    ] {
        let policies = vec![("cheat".to_owned(), ToolPolicy::Deny), ("roll".to_owned(), ToolPolicy::Allow)];
        assert_eq!(narrowed(&table(old), &table(wanted), policies, &manifest), table(expected), "{wanted}");
    }
    let (none, all) = ("guests = false", "guests = true");
    for [old, wanted, expected] in [[all, none, none], [all, "", ""], ["", none, none], ["", all, ""], [none, "", none]]
    {
        assert_eq!(narrowed(&table(old), &table(wanted), Vec::new(), &manifest), table(expected), "{old} to {wanted}");
    }
}
