//! How `secrets.env` is read, and that a file reads the same however an editor saved it.

use std::fmt::Debug;

use insula_core::Result;
use secrecy::ExposeSecret;

use super::secret_lines::parse_secrets;
use crate::files::read_text;
use crate::settings::{BotSettings, HostSettings, parse};

fn assert_refused<T: Debug>(outcome: Result<T>, place: &str, cause: &str) {
    let message = outcome.unwrap_err().message;
    assert!(message.contains(place) && message.contains(cause), "{message:?} lacks {place:?} or {cause:?}");
    assert!(!message.contains("sk-pasted"), "{message:?} repeats a key");
}

/// The text of a file with these bytes.
fn read_back(bytes: &[u8]) -> Result<String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("secrets.env");
    std::fs::write(&path, bytes).unwrap();
    read_text(&path).map(Option::unwrap)
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_slip_among_the_secrets_is_named_with_its_line_and_never_quoted() {
    for (line, cause) in [
        ("sk-pasted-alone", "NAME=value"),
        ("B=\"x\" sk-pasted", "closing quote"),
        ("B=\"sk-pasted", "not closed"),
        ("B='sk-pasted", "not closed"),
        ("TWO WORDS=sk-pasted", "a name is made of"),
    ] {
        let text = format!("A=\"1\" # one\n{line}\n");
        assert_refused(parse_secrets("secrets.env", &text), "secrets.env, line 2: ", cause);
    }
}

#[test]
fn a_secret_is_read_as_it_was_meant() {
    for (line, value) in [
        ("KEY=plain", Some("plain")),
        ("export KEY = two words # mine", Some("two words")),
        ("KEY=a#b$HOME", Some("a#b$HOME")),
        ("KEY='sk-a #1' # mine", Some("sk-a #1")),
        (r#"KEY=" with \"quotes\" and \\ ""#, Some(r#" with "quotes" and \ "#)),
        ("KEY=", None),
        ("# KEY=gone", None),
    ] {
        let secrets = parse_secrets("secrets.env", line).unwrap();
        assert_eq!(secrets.get("KEY").map(|secret| secret.expose_secret()), value, "{line}");
    }
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let from_windows = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let savings = |text: &str| -> [Vec<u8>; 3] {
        [from_windows(text).into(), utf16(&from_windows(text)), text.replace('=', " =  ").trim_end().into()]
    };
    let host = "[providers.a]\nkind='openai-chat'\nbase_url='http://127.0.0.1:1/v1'\nmodel='模型'\nsecret='KEY'\n";
    let bot = "provider='a'\ntimezone='Asia/Shanghai'\n";
    for way in 0..3 {
        let saved = |text: &str| read_back(&savings(text)[way]).unwrap();
        let secrets = parse_secrets("secrets.env", &saved("# keys\nexport KEY='sk-a#1'\n")).unwrap();

        assert_eq!(parse::<HostSettings>("", &saved(host)).unwrap(), parse("", host).unwrap());
        assert_eq!(parse::<BotSettings>("", &saved(bot)).unwrap(), parse("", bot).unwrap());
        assert_eq!(secrets["KEY"].expose_secret(), "sk-a#1");
        assert_eq!(saved("Grüße.\n你好。\n").trim_end(), "Grüße.\n你好。");
    }
}

#[test]
fn a_file_in_a_legacy_encoding_is_refused_with_the_line_and_the_cure() {
    assert_refused(read_back(b"A=1\nB=caf\xE9\n"), "secrets.env: line 2", "save the file as UTF-8");
    assert_refused(read_back(&utf16("A=1\n")), "secrets.env: line 1", "save the file as UTF-8");
}
