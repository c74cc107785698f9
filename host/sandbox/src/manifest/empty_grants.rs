//! For authors: the grants of a manifest that can never give anything. A host still loads such a plugin.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::grants::{Place, Placement, Requested, SecretSpecs};
use crate::network::Rule;
use crate::process::Level;

/// What a grant takes from a setting: the JSON types that it can read, and those in words.
type Wanted = (&'static [&'static str], &'static str);
const TEXT: Wanted = (&["string"], "text");
const NAMES: Wanted = (&["string", "array"], "text or a list of texts");
const SWITCH: Wanted = (&["boolean"], "true or false");

/// The parts of a manifest that are held against each other.
pub struct Declared<'a> {
    pub is_world: bool,
    pub protects_files: bool,
    pub settings: Option<&'a Value>,
    pub secrets: &'a SecretSpecs,
    pub grants: &'a Requested,
}

fn setting_in(name: &str) -> Option<&str> {
    name.strip_prefix("setting:")
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(values) => values,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// A schema that does not say is given the benefit of the doubt.
fn can_be(schema: &Value, types: &[&str]) -> bool {
    let fits = |kind: &Value| match kind.as_str() {
        Some("array") => types.contains(&"array") && can_be(&schema["items"], TEXT.0),
        kind => kind.is_some_and(|kind| types.contains(&kind)),
    };
    let mut choices = [&schema["anyOf"], &schema["oneOf"]].into_iter().filter_map(Value::as_array);
    (schema["type"].is_null() || one_or_many(&schema["type"]).iter().any(fits))
        && choices.all(|choices| choices.iter().any(|choice| can_be(choice, types)))
}

fn placements<'a>(manifest: &Declared<'a>) -> impl Iterator<Item = (&'a String, &'a Placement)> + use<'a> {
    manifest.secrets.iter().flat_map(|(name, secret)| secret.place.iter().map(move |placement| (name, placement)))
}

fn in_settings(manifest: &Declared, faults: &mut Vec<String>) {
    let Requested { network, folders, process, .. } = manifest.grants;
    let targets = placements(manifest).flat_map(|(_, placement)| &placement.to);
    let names = network.iter().chain(&process.programs).chain(targets).filter_map(|name| setting_in(name));
    let names = names.chain(folders.values().map(|folder| folder.setting.as_str()));
    let texts = placements(manifest).flat_map(|(_, placement)| placement.settings()).chain(process.level.setting());
    let switches = process.network.setting().map(|name| (name, SWITCH));
    let properties = manifest.settings.map_or(&Value::Null, |schema| &schema["properties"]);
    let known: Vec<&str> = properties.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    let there_are = match known.is_empty() {
        true => "it has no settings".into(),
        false => format!("its settings are `{}`", known.join("`, `")),
    };
    for (name, (types, in_words)) in
        names.map(|name| (name, NAMES)).chain(texts.map(|name| (name, TEXT))).chain(switches)
    {
        if !known.contains(&name) {
            faults.push(format!("a grant names the setting `{name}`, which does not exist; {there_are}"));
        } else if !can_be(&properties[name], types) {
            faults.push(format!("a grant needs {in_words} in the setting `{name}`, whose type is another"));
        }
    }
    for name in network.iter().filter_map(|rule| setting_in(rule)) {
        let defaults = one_or_many(&properties[name]["default"]).iter().filter_map(Value::as_str).map(str::trim);
        for default in defaults.filter(|default| !default.is_empty() && Rule::parse(default).is_none()) {
            faults.push(format!("the setting `{name}` grants a host, but its default {default:?} is no host or URL"));
        }
    }
    if let Some(name) = process.level.setting() {
        for choice in one_or_many(&properties[name]["enum"]).iter().filter(|choice| choice.is_string()) {
            if Level::deserialize(choice).is_err() {
                faults.push(format!(
                    "the setting `{name}` offers {choice} as the level of programs; the levels are read-only, workspace-write and full"
                ));
            }
        }
    }
}

fn in_programs(manifest: &Declared, faults: &mut Vec<String>) {
    let process = &manifest.grants.process;
    if process.programs.is_empty() && process.is_widened() {
        faults.push("the process grant says how far programs reach, but names no program".into());
    }
    for program in process.programs.iter().filter(|program| setting_in(program).is_none()) {
        let is_absolute = program.starts_with('/') || program.get(1..3).is_some_and(|after| after == ":\\");
        let is_name = !program.is_empty() && program.trim() == program && !program.contains(['/', '\\', ':', '*', ' ']);
        if !(program == "*" || is_name || is_absolute || Path::new(program).is_absolute()) {
            faults.push(format!(
                "the process grant names {program:?}, which is not a program's name without arguments, a full path, `*` or `setting:NAME`"
            ));
        }
    }
}

/// Whether some settings could make a grant cover the target.
fn could_cover(granted: &[String], target: &str, covers: impl Fn(&str) -> bool) -> bool {
    granted.iter().any(|name| setting_in(name).or(setting_in(target)).is_some() || covers(name))
}

fn in_secrets(manifest: &Declared, faults: &mut Vec<String>) {
    let Requested { network, process, inbound, .. } = manifest.grants;
    for (name, placement) in placements(manifest) {
        for target in &placement.to {
            let shares_hosts = |rule: &str| {
                Rule::parse(rule).zip(Rule::parse(target)).is_some_and(|(one, other)| one.overlaps(&other))
            };
            let (is_granted, grant) = match placement.at {
                Place::Environment => {
                    (could_cover(&process.programs, target, |program| program == "*" || program == target), "process")
                }
                _ => (could_cover(network, target, shares_hosts), "network"),
            };
            if !is_granted {
                faults.push(format!("the secret `{name}` goes to `{target}`, which is not in the {grant} grant"));
            }
        }
        if !placement.holds_secret() {
            faults.push(format!("a template of the secret `{name}` lacks {{{{secret}}}}, so the secret is never sent"));
        }
        if placement.at == Place::Path && !placement.name.is_empty() && !placement.name.starts_with('/') {
            faults.push(format!("the secret `{name}` follows {:?} in a path, but paths start with /", placement.name));
        }
    }
    let signature = inbound.as_ref().and_then(|inbound| inbound.signature.as_ref());
    if let Some(signature) = signature.filter(|signature| http::HeaderName::try_from(&signature.header).is_err()) {
        faults.push(format!(
            "the inbound grant looks for a signature in {:?}, which is no header's name",
            signature.header
        ));
    }
}

fn in_exports(manifest: &Declared, exports: &[String], faults: &mut Vec<String>) {
    let has = |interface: &str| exports.iter().any(|name| name.starts_with(&format!("insula:plugin/{interface}@")));
    let grants = manifest.grants.for_core();
    let is_world = manifest.is_world;
    let rules = [
        (
            manifest.grants.inbound.is_some() && !has("inbound") && !has("inbound-socket"),
            "it asks to answer requests, but exports neither `inbound` nor `inbound-socket`",
        ),
        (
            grants.observe && !["observer", "tap", "notices"].into_iter().any(has),
            "it asks to observe, but exports none of `observer`, `tap` and `notices`",
        ),
        (grants.prompt && !has("observer"), "it asks to add to the prompt, but does not export `observer`"),
        (is_world && grants.prompt && !grants.observe, "the grant `prompt` does nothing without `observe`"),
        (is_world && manifest.protects_files, "it protects files in Memory, which only a Persona has"),
    ];
    faults.extend(rules.into_iter().filter(|(is_broken, _)| *is_broken).map(|(_, fault)| fault.to_owned()));
}

/// A sentence for each. `exports` are those of the component.
pub fn find(manifest: &Declared, exports: &[String]) -> Vec<String> {
    let mut faults = Vec::new();
    in_settings(manifest, &mut faults);
    in_programs(manifest, &mut faults);
    in_secrets(manifest, &mut faults);
    in_exports(manifest, exports, &mut faults);
    faults.sort();
    faults.dedup();
    faults
}

#[cfg(test)]
mod tests {
    use crate::manifest::Manifest;

    const HEAD: &str = r#"
        api = 1
        kind = "world"
        id = "a"
        version = "1"
        settings.properties.url = { type = "string" }
        settings.properties.hosts = { type = "array", items.type = "string" }
        settings.properties.maybe = { anyOf = [{ type = "string" }, { type = "null" }] }
        settings.properties.port = { type = ["integer", "null"] }
        settings.properties.ports = { type = "array", items.type = "integer" }
        settings.properties.open = { type = "boolean" }
        settings.properties.where = { type = "string", default = "example.com/api" }
        settings.properties.level = { enum = ["read-only", "write"] }
    "#;

    fn faults(grants: &str, exports: &[&str]) -> Vec<String> {
        let exports: Vec<_> = exports.iter().map(|name| format!("insula:plugin/{name}@1.0.0")).collect();
        Manifest { exports, ..Manifest::parse(format!("{HEAD}\n{grants}").as_bytes()).unwrap() }.empty_grants()
    }

    fn sending(network: &str, place: &str) -> String {
        format!("grants.network = [{network}]\nsecrets.key.place = [{{ at = 'header', name = 'x-key', {place} }}]")
    }

    #[test]
    fn each_kind_of_empty_grant_is_named() {
        let to_a = |more: &str| sending("'a.example'", &format!("to = ['a.example'], {more}"));
        let cases = [
            ("grants.network = ['setting:uri']".to_owned(), "`uri`, which does not exist"),
            ("grants.network = ['setting:port']".into(), "list of texts in the setting `port`"),
            ("grants.network = ['setting:ports']".into(), "list of texts in the setting `ports`"),
            ("grants.network = ['setting:where']".into(), "its default \"example.com/api\" is no host"),
            ("grants.folders.files.setting = 'open'".into(), "in the setting `open`"),
            ("grants.process = { programs = ['sh'], network = 'setting:url' }".into(), "true or false"),
            ("grants.process = { programs = ['sh'], level = 'setting:level' }".into(), "offers \"write\""),
            ("grants.process.network = true".into(), "names no program"),
            ("grants.process.programs = ['settings:url']".into(), "names \"settings:url\""),
            ("grants.process.programs = ['git status']".into(), "names \"git status\""),
            ("grants.process.programs = ['./run']".into(), "names \"./run\""),
            (sending("", "to = ['setting:url']"), "not in the network grant"),
            (sending("'a.example'", "to = ['b.example']"), "goes to `b.example`"),
            (sending("'a.example:443'", "to = ['a.example:8443']"), "goes to `a.example:8443`"),
            (sending("'*.a.example'", "to = ['a.example']"), "goes to `a.example`"),
            (to_a("template = 'Bearer {secret}'"), "never sent"),
            (to_a("base64 = '{{url}}:'"), "never sent"),
            (to_a("template = '{{port}} {{secret}}'"), "needs text in the setting `port`"),
            (
                "grants.process.programs = ['git']\nsecrets.key.place = [{ at = 'environment', name = 'K', to = ['gh'] }]"
                    .into(),
                "not in the process grant",
            ),
            ("protected = ['SOUL.md']".into(), "only a Persona"),
        ];
        for (grants, fault) in cases {
            let found = faults(&grants, &[]);
            assert!(matches!(&found[..], [only] if only.contains(fault)), "{grants}: {found:?}");
        }
    }

    #[test]
    fn a_grant_needs_the_export_that_it_is_used_through() {
        assert!(faults("grants.inbound = {}", &["observer"])[0].contains("exports neither"));
        assert!(faults("grants.observe = true", &["inbound"])[0].contains("exports none of"));
        for export in ["observer", "tap", "notices"] {
            assert_eq!(faults("grants.observe = true", &[export]), [""; 0]);
        }
        assert!(faults("grants = { observe = true, prompt = true }", &["tap"])[0].contains("not export `observer`"));
        assert!(faults("grants.prompt = true", &["observer"])[0].contains("without `observe`"));
        let all = "grants = { inbound = {}, observe = true, prompt = true }";
        assert_eq!(faults(all, &["inbound-socket", "observer"]), [""; 0]);
    }

    #[test]
    fn a_grant_that_some_settings_would_fill_is_sound() {
        let cases = [
            "grants.network = ['setting:url', 'setting:hosts', 'setting:maybe']".to_owned(),
            "grants.process = { programs = ['*', 'python3.11', '/opt/my tools/x'], network = 'setting:open' }".into(),
            sending("'public'", "to = ['a.example'], template = 'Basic {{secret}}', base64 = '{{url}}:{{secret}}'"),
            sending("'setting:url'", "to = ['a.example']"),
            sending("'*.example'", "to = ['https://A.example/v1', '*.b.example']"),
            sending("'x.a.example:443'", "to = ['*.a.example']"),
        ];
        for grants in cases {
            assert_eq!(faults(&grants, &[]), [""; 0], "{grants}");
        }
    }
}
