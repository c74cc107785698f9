//! Which files are plugins, what a manifest may ask for, and which changes to it need approval again.

use wasm_encoder::{Component, CustomSection, Module};

use super::{MANIFEST_SECTION, Manifest};

const HEAD: &str = "api = 1\nkind = 'world'\nid = 'a'\nversion = '1'\n";

/// A component with no code, and these manifests.
fn component(manifests: &[&str]) -> Vec<u8> {
    let mut component = Component::new();
    for manifest in manifests {
        component.section(&CustomSection { name: MANIFEST_SECTION.into(), data: manifest.as_bytes().into() });
    }
    component.finish()
}

fn asking(grants: &str) -> Vec<u8> {
    component(&[&format!("{HEAD}{grants}")])
}

fn assert_refused(file: &[u8], reasons: &[&str]) {
    let message = Manifest::of_component(file).unwrap_err().message;
    assert!(reasons.iter().all(|reason| message.contains(reason)), "{message:?} lacks one of {reasons:?}");
}

fn sending(to: &str) -> String {
    format!("secrets.key.place = [{{ at = 'header', to = ['{to}'], name = 'x-key' }}]")
}

fn checking(bearer: &str, login: &str) -> String {
    format!("grants.inbound.bearer = '{bearer}'\nsecrets = {{ token = {{}}, login = {login} }}")
}

#[test]
fn a_file_that_is_no_plugin_is_refused_with_the_reason() {
    let whole = asking("");
    assert_eq!(Manifest::of_component(&whole).unwrap().id, "a");

    assert_refused(b"<html>Not found</html>", &["not a WebAssembly file"]);
    assert_refused(b"", &["not a WebAssembly file"]);
    assert_refused(&whole[..whole.len() / 2], &["cut short"]);
    assert_refused(&Module::new().finish(), &["core module", "wasm32-wasip2"]);
    assert_refused(&component(&[]), &["not an Insula plugin"]);
    assert_refused(&component(&[HEAD, HEAD]), &["more than one"]);
    assert_refused(
        &component(&[&format!("{}novelty = true", HEAD.replace("api = 1", "api = 2"))]),
        &["API 2", "has 1"],
    );
}

#[test]
fn a_grant_that_is_unknown_or_unsafe_is_refused() {
    let signing =
        "grants.inbound.signature = { secret = 'login', header = 'x-signature' }\nsecrets.login.writable = true";

    assert_refused(&asking("grants.histroy = true"), &["histroy"]);
    assert_refused(&asking(&checking("login", "{ writable = true }")), &["\"login\"", "writable"]);
    assert_refused(&asking(signing), &["\"login\"", "writable"]);
    assert_refused(&asking(&checking("other", "{}")), &["\"other\"", "not declared"]);
    assert_refused(&asking(&sending("public")), &["must name who gets it"]);
    assert_refused(&asking("grants.network = ['api.*.invalid']"), &["is not a host"]);
}

#[test]
fn a_grant_that_widens_needs_approval_again() {
    let reaching = |host: &str| format!("grants.network = ['{host}']");
    let saying = |verb: &str| {
        let line = "secrets.key.place = [{ at = 'line', to = ['chat.invalid'], template = '{{verb}} {{secret}}' }]";
        format!("settings = {{ type = 'object', properties.verb.default = '{verb}' }}\n{line}")
    };
    let ids = |grants: &str| -> Vec<String> {
        Manifest::of_component(&asking(grants)).unwrap().requested().into_iter().map(|grant| grant.id).collect()
    };
    for (change, before, after) in [
        ("a host becomes a wildcard", reaching("api.a.invalid"), reaching("*.a.invalid")),
        ("a secret gets another receiver", sending("a.invalid"), sending("b.invalid")),
        ("a default changes the line that a secret is sent in", saying("PASS"), saying("PRIVMSG #all :")),
        ("a writable secret becomes the credential", checking("token", "{ writable = true }"), checking("login", "{}")),
    ] {
        let (before, after) = (ids(&before), ids(&after));
        assert!(!before.is_empty(), "{change}");
        assert!(after.iter().any(|id| !before.contains(id)), "{change}: {after:?} are all approved already");
    }
}

#[test]
fn every_kind_of_grant_is_held_to_the_settings_that_exist() {
    for grants in [
        "grants.network = ['setting:uri']".to_owned(),
        "grants.folders.files = { setting = 'uri' }".into(),
        "grants.process.programs = ['setting:uri']".into(),
        "grants.process = { programs = ['sh'], level = 'setting:uri' }".into(),
        sending("setting:uri"),
    ] {
        let file = asking(&format!("settings = {{ type = 'object', properties.url = {{}} }}\n{grants}"));
        let faults = Manifest::of_component(&file).map_or_else(|why| why.message, |it| it.empty_grants().join("\n"));
        let fault = "names the setting `uri`, which does not exist; its settings are `url`";
        assert!(faults.contains(fault), "{grants}: {faults}");
    }
}

#[test]
fn a_world_can_say_that_it_keeps_rooms_and_sleeps() {
    let plain = Manifest::of_component(&asking("")).unwrap();
    assert!(!plain.core_grants().keeps_rooms && !plain.sleeps);
    let both = Manifest::of_component(&asking("guests = 'own'\nsleeps = true")).unwrap();
    assert!(both.core_grants().keeps_rooms && both.sleeps);

    let of_persona = |line: &str| component(&[&format!("{}{line}", HEAD.replace("world", "persona"))]);
    assert_refused(&asking("guests = true"), &["`guests` can only be \"own\"", "operator"]);
    assert_refused(&asking("guests = 'all'"), &["`guests` can only be \"own\""]);
    assert_refused(&asking("sleeps = 'yes'"), &["`sleeps` must be true or false"]);
    assert_refused(&of_persona("guests = 'own'"), &["are for Worlds"]);
    assert_refused(&of_persona("sleeps = true"), &["are for Worlds"]);
}
