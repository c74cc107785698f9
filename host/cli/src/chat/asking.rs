//! Approvals and questions in words.

use serde_json::Value;

use crate::print::{guest_of, indented, list, text};

/// An answer goes to that conversation, so a guest's is named first.
fn asker(asked: &Value, name: &str) -> String {
    guest_of(asked).map_or(name.into(), |id| format!("{name}, in the conversation {id},"))
}

/// Nothing is cut, since what is approved must be what was seen.
pub fn approval(approval: &Value) -> String {
    let [mount, name, arguments] = ["mount", "name", "arguments"].map(|key| indented(&text(&approval[key])));
    let mount = asker(approval, &mount);
    let command: Value = serde_json::from_str(&arguments).unwrap_or_default();
    if approval["kind"] != "process" || !command.is_object() {
        return format!("{mount} wants to call {name} with\n  {arguments}");
    }
    if !list(&command["files"]).is_empty() {
        let file = |file: &Value| {
            format!(
                "\n  {}\n    | {}",
                text(&file["path"]).replace('\n', " "),
                text(&file["text"]).trim_end().replace('\n', "\n    | ")
            )
        };
        let files: String = list(&command["files"]).iter().map(file).collect();
        return format!(
            "{mount} wants to change what you may later run UNCONFINED, by {name} {}{files}",
            command["arguments"]
        );
    }
    let yes_or_no = |key: &str| if command[key] == true { "yes" } else { "no" }.to_owned();
    let listed = |key: &str| if list(&command[key]).is_empty() { String::new() } else { command[key].to_string() };
    let level = match [&command["grantedLevel"], &command["level"]].map(text) {
        _ if command["confined"] == false => "UNCONFINED: it can do all that you can".into(),
        [granted, asked] if granted == asked => asked,
        [granted, asked] => format!("{granted} -> {asked}"),
    };
    let facts = [
        ("Command", text(&command["program"])),
        ("Arguments", listed("arguments")),
        ("Directory", text(&command["directory"])),
        ("Level", level),
        ("Network", if command["confined"] == false { "yes".into() } else { yes_or_no("network") }),
        ("Background", yes_or_no("background")),
        ("Time limit", command["timeLimitMs"].as_f64().map_or("none".into(), |ms| format!("{} s", ms / 1000.0))),
        ("Variables", listed("environment")),
        ("Secrets", listed("secrets")),
        ("Input", text(&command["input"])),
        ("Its reason", text(&command["reason"])),
    ];
    let row = |(label, value): (&str, String)| format!("\n  {label:11}{}", value.replace('\n', "\n           | "));
    format!(
        "{mount} wants to run a command{}",
        facts.into_iter().filter(|(_, value)| !value.is_empty()).map(row).collect::<String>()
    )
}

pub fn question(question: &Value) -> String {
    let options = (1..)
        .zip(list(&question["options"]))
        .map(|(number, option)| format!("\n  {number}. {}", indented(&text(option))));
    let name = if question["mount"] == "persona" { "The bot".into() } else { text(&question["mount"]) };
    format!("{} asks: {}{}", asker(question, &name), indented(&text(&question["text"])), options.collect::<String>())
}

/// An option's number stands for that option.
pub fn chosen(question: &Value, typed: &str) -> String {
    let option =
        typed.trim().parse::<usize>().ok().and_then(|number| list(&question["options"]).get(number.checked_sub(1)?));
    let is_an_option_itself = list(&question["options"]).iter().any(|option| option == typed.trim());
    option.filter(|_| !is_an_option_itself).map_or(typed.into(), text)
}
