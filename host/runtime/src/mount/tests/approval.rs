use insula_core::ErrorKind;

use super::plugin::{Plugin, dice, table};
use crate::defaults::TERMINAL;
use crate::mount::approval::{MountError, approve, check, check_secrets, unapproved};

const TWO: &str = "grants = { history = true, observe = true }";

fn lacking(plugin: &Plugin, settings: &str) -> String {
    Vec::from_iter(unapproved(plugin.code(), &table(settings)).into_iter().map(|grant| grant.id)).join(" ")
}

#[test]
fn each_grant_waits_until_it_is_decided() {
    for (settings, expected) in [
        ("", "history observe"),
        ("approved = ['history']", "observe"),
        ("approved = ['history']\nrevoked = ['observe']", ""),
        ("approved = ['history', 'observe', 'operator']", ""),
        ("approved = ['HISTORY', 'observ']", "history observe"),
    ] {
        assert_eq!(lacking(&dice("1", TWO), settings), expected, "{settings}");
    }
}

#[test]
fn only_bundled_personas_and_the_bundled_terminal_come_approved() {
    let terminal = Plugin::new("world", TERMINAL, "1", "grants.operator = true");
    let persona = Plugin::new("persona", "companion", "1", "grants.prompt = true");
    for (plugin, expected) in [
        (terminal.clone().bundled(), ""),
        (terminal, "operator"),
        (persona.clone().bundled(), ""),
        (persona, "persona prompt"),
        (dice("1", TWO).bundled(), "history observe"),
    ] {
        assert_eq!(lacking(&plugin, ""), expected, "{} bundled: {}", plugin.name, plugin.bundled);
    }
}

#[test]
fn a_bundled_world_may_gain_an_optional_secret() {
    let with = |secret: &str| dice("1", &format!("grants.history = true\nsecrets.key = {{ {secret} }}"));
    let (optional, history) = (with("readable = true").bundled(), "approved = ['history']");
    for (name, plugin, settings, expected) in [
        ("it gives nothing until it is set", optional.clone(), history, ""),
        ("not another's World", with("readable = true"), history, "secret:key secret:key:read"),
        ("not one that is required", with("required = true").bundled(), history, "secret:key"),
        ("not at the first approval", optional.clone(), "", "history secret:key secret:key:read"),
        ("not a wider use of an old one", optional, "approved = ['history', 'secret:key']", "secret:key:read"),
    ] {
        assert_eq!(lacking(&plugin, settings), expected, "{name}");
    }
}

#[test]
fn a_bundled_worlds_program_that_was_approved_unconfined_may_be_confined() {
    let plugin = dice("1", "grants.process.programs = ['git']");
    let grant = lacking(&plugin, "");
    // Where programs cannot be confined, that is the very grant which was approved.
    let of_another = if grant == "process:git:unconfined" { "" } else { grant.as_str() };
    let unconfined = "approved = ['process:git:unconfined']";
    let revoked = "approved = ['process:git:unconfined']\nrevoked = ['process:git:unconfined']";
    for (name, plugin, settings, expected) in [
        ("bundled", plugin.clone().bundled(), unconfined, ""),
        ("not another's World", plugin.clone(), unconfined, of_another),
        ("not once it is revoked", plugin.clone().bundled(), revoked, of_another),
        ("not another program", plugin.bundled(), "approved = ['process:gi:unconfined']", grant.as_str()),
    ] {
        assert_eq!(lacking(&plugin, settings), expected, "{name}");
    }
}

#[test]
fn an_approval_is_given_to_one_file_that_the_operator_saw() {
    let plugin = dice("abc", TWO);
    let whole = "file = 'dice.wasm'\napproved = ['history', 'observe']";
    let of_other_file = "file = 'other.wasm'\napproved = ['history', 'observe']";
    for (name, settings, shown, consents, expected) in [
        ("asked first", "", None, false, Err("history observe")),
        ("given", "", None, true, Ok(whole)),
        ("for the file shown", "", Some("sha256:abc"), true, Ok(whole)),
        (
            "not for one that has changed",
            "",
            Some("def"),
            true,
            Err("dice.wasm has changed since you saw it; look at it again"),
        ),
        ("asked only for what is new", "file = 'dice.wasm'\napproved = ['history']", None, false, Err("observe")),
        ("not asked again", whole, None, false, Ok(whole)),
        ("written by hand", "approved = ['history', 'observe']", None, false, Ok(whole)),
        ("not inherited from another file", of_other_file, None, false, Err("history observe")),
    ] {
        let mut mount = table(settings);
        let outcome = approve(&mut mount, plugin.code(), shown, consents).map(|()| mount).map_err(|why| match why {
            MountError::NeedsApproval { grants, .. } => {
                Vec::from_iter(grants.into_iter().map(|grant| grant.id)).join(" ")
            }
            MountError::Refused(why) => why.message,
        });
        assert_eq!(outcome, expected.map(table).map_err(String::from), "{name}");
    }
    let mut mount = table(whole);
    assert!(approve(&mut mount, plugin.bundled().code(), None, false).is_err(), "nor by a bundled plugin of that id");
}

#[test]
fn a_secret_that_a_plugin_could_write_guards_no_requests() {
    let plugin = dice("2", "grants.inbound.bearer = 'key'\nsecrets.key.required = true");
    let kind = |settings: &str| check(plugin.code(), &table(settings)).map_err(|why| why.kind);
    assert_eq!(kind("approved = ['inbound:key', 'secret:key']"), Ok(()));
    assert_eq!(kind("approved = ['inbound:key', 'secret:key', 'secret:key:write']"), Err(ErrorKind::Invalid));
    assert_eq!(kind("approved = ['secret:key']"), Err(ErrorKind::Denied));
}

#[test]
fn only_a_required_secret_that_is_granted_must_be_set() {
    let manifest = dice("1", "secrets = { key = { required = true }, spare = {} }").manifest;
    let missing = |settings: &str, set: &str| check_secrets(&manifest, &table(settings), |name| name == set).err();
    assert_eq!(missing("", "spare").unwrap().message, "it needs the secret `key`, which has no value");
    assert_eq!(missing("", "key"), None);
    assert_eq!(missing("revoked = ['secret:key']", ""), None);
}
