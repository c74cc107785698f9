//! What the command line takes and refuses, before any command runs.

use clap::{CommandFactory, Parser};

use super::Cli;

fn refusal(line: &str) -> Option<String> {
    match Cli::try_parse_from(["insula"].into_iter().chain(line.split(' '))) {
        Ok(cli) => cli.check_flags().err().map(|why| why.to_string()),
        Err(why) => Some(why.to_string()),
    }
}

fn assert_refused(cases: &[(&str, &str)]) {
    for (line, reason) in cases {
        let said = refusal(line);
        assert!(said.as_ref().is_some_and(|said| said.contains(reason)), "insula {line}: {said:?}");
    }
}

#[test]
fn the_commands_are_declared_without_a_clash() {
    Cli::command().debug_assert();
}

#[test]
fn a_flag_that_the_command_would_not_use_is_refused() {
    assert_refused(&[
        ("--listen 127.0.0.1:1 bot list", "--listen is for `insula run`"),
        ("--bot other bot remove main", "no --bot"),
        ("--bot main backup all.tar.gz", "no --bot"),
        ("--bot main bot list", "no --bot"),
        ("--bot main provider list", "no --bot"),
        ("--bot main plugin list", "no --bot"),
        ("--bot main doctor", "no --bot"),
        ("--bot main completions bash", "no --bot"),
        ("--bot main openapi", "no --bot"),
    ]);
}

#[test]
fn a_value_that_means_nothing_is_refused() {
    assert_refused(&[
        ("run --listen 7788", "an address and a port"),
        ("completions csh", "possible values: bash"),
        ("cap set", "required"),
        ("cap set --daily-cost inf", "a number from 0 up"),
        ("cap set --daily-cost=-1", "a number from 0 up"),
        ("cap set --daily-tokens many", "invalid digit"),
        ("conversation forget ..", "is not a conversation's id"),
        ("conversation link webhook:ann ann", "is not a conversation's id"),
        ("conversation send webhook:ann", "required"),
        ("world mount history --guests=some", "possible values: all, none, default"),
        ("plugin add dice.wasm --sha256 abc", "64 hexadecimal digits"),
    ]);
}

#[test]
fn the_same_flags_are_taken_where_they_apply() {
    for line in [
        "--listen 127.0.0.1:1",
        "run --listen 127.0.0.1:1",
        "bot list",
        "--bot main status",
        "--bot main provider test",
        "--bot main plugin dev",
        "world mount --guests history",
        "memory history --conversation webhook:ann",
        "--bot main conversation forget webhook:ann --yes",
        "cap set --daily-cost 2.5 --daily-tokens 1000",
    ] {
        assert_eq!(refusal(line), None, "insula {line}");
    }
}
