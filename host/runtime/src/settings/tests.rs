//! What is said of a slip in a settings file.

use std::fmt::Debug;

use insula_core::Result;

use super::{BotSettings, HostSettings, MountSettings, parse};

fn assert_refused<T: Debug>(outcome: Result<T>, place: &str, cause: &str) {
    let message = outcome.unwrap_err().message;
    assert!(message.contains(place) && message.contains(cause), "{message:?} lacks {place:?} or {cause:?}");
}

#[test]
fn a_slip_in_the_hosts_file_is_named_with_its_line() {
    let chat = "[providers.a]\nkind = 'openai-chat'\nbase_url = 'http://127.0.0.1:1/v1'\nmodel = 'm'";
    for (text, line, cause) in [
        ("# mine\nlisen = '127.0.0.1:0'\n", 2, "did you mean `listen`"),
        ("\n\n[providers.a\nkind = 'offline'\n", 3, "]"),
        ("\nallowed_hosts = ['https://bots.example.org/']\n", 2, "not a host name"),
        ("\nlisten\u{A0}= '127.0.0.1:0'\n", 2, "no-break space"),
        ("```toml\nlisten = '127.0.0.1:0'\n```\n", 1, "remove the ``` lines"),
        ("[providers.a]\nkind = 'openai_chat'\n", 2, "did you mean `openai-chat`"),
        ("\n[providers.a]\nkind = 'openai-chat'\n", 2, "[providers.a]"),
        ("\n[providers.a]\nkind = 'openai-chat'\nmodel = 'm'\n", 2, "base_url"),
        ("[providers.offline]\nkind = 'offline'\n", 1, "built in"),
        ("[providers.a]\nkind = 'offline'\ncontext_window = \"32768\"\n", 3, "without the quotes"),
        (&format!("{chat}\nmax_token = 5"), 5, "did you mean `max_tokens`"),
        (&format!("{chat}\nextra_body.max_tokens = 8"), 1, "must not hold \"max_tokens\""),
        (&format!("{chat}\nextra_body.n = 8"), 1, "must not hold \"n\""),
        ("[logs]\nlevel = 'DEBUG'", 2, "did you mean `debug`"),
        ("[logs]\nareas = { plugin = 'info' }", 2, "did you mean `plugins`"),
        ("[logs]\nkeep_day = 3", 2, "did you mean `keep_days`"),
        ("[logs]\nmax_mib = 0", 2, "nonzero"),
    ] {
        assert_refused(parse::<HostSettings>("insula.toml", text), &format!("insula.toml, line {line}: "), cause);
    }
}

#[test]
fn a_slip_in_a_bots_file_is_named_with_its_line() {
    for (text, line, cause) in [
        ("provder = 'offline'", 2, "did you mean `provider`"),
        ("timezone = 'Europe/Berln'", 2, "\"Europe/Berlin\""),
        ("[batching]\nquiet_gap = 1", 3, "did you mean `quiet_gap_ms`"),
        ("[budget]\ndaily_tokens = 'lots'", 3, "lots"),
        ("[budget]\ndaily_cost = -1", 2, "below 0"),
        ("[budget]\ncurrency = 'dollars, please'", 3, "needs a currency"),
        ("[worlds.terminal]\ntool_prefix = 'a b'", 3, "\"a b\" must be"),
        ("[persona]\ntools = { 'memory write' = 'deny' }", 3, "\"memory write\" must be"),
        ("[retention]\nevent_days = 30", 3, "did you mean `events_days`"),
        ("[retention]\nEvents_Days = 30", 3, "did you mean `events_days`"),
        ("[retention]\nevents_days = 0", 3, "nonzero"),
        ("[retention]\nconversation_days = 30", 3, "did you mean `conversations_days`"),
        ("[retention]\nconversations_days = 0", 3, "nonzero"),
        ("[conversation]\nturns_at_once = 1", 2, "did you mean `conversations`"),
        ("[conversations]\nturns_at_once = 0", 3, "`turns_at_once` must be from 1 to 256, not 0"),
        ("[conversations]\nturns_at_once = 256\nawake_at_once = 1025", 4, "from 1 to 1024"),
        ("[conversations]\nsleep_after_seconds = 604801", 3, "from 0 to 604800"),
        ("[conversations]\nsleep_after_seconds = 0\nguest_share_percent = 0", 4, "from 1 to 100"),
        ("[conversations]\nall_guests_percent = 101", 3, "from 1 to 100"),
        ("[conversations]\nbot_sleeps = \"false\"", 3, "without the quotes"),
        ("[worlds.terminal]\nguests = 'own'", 3, "boolean"),
        ("[persona]\nguests = false", 3, "is for Worlds"),
        ("[personas.sage]\nguests = true", 3, "is for Worlds"),
        ("[retention]\nevents_days = \"30\"", 3, "without the quotes"),
    ] {
        let text = format!("provider = 'offline'\n{text}\n");
        assert_refused(parse::<BotSettings>("bot.toml", &text), &format!("bot.toml, line {line}: "), cause);
    }
    assert_refused(parse::<BotSettings>("bot.toml", "provider = \"offline\n"), "bot.toml, line 1: ", "\"");
    assert_refused(parse::<BotSettings>("bot.toml", ""), "bot.toml", "`provider`");
}

#[test]
fn a_mount_that_is_saved_keeps_what_was_edited_since_its_table_was_read() {
    let table = |text: &str| toml::from_str::<MountSettings>(text).unwrap();
    // As it was read, as it is now, what is to be saved, and what is saved.
    for case in [
        ["config.a = 1", "config.a = 1", "config.a = 2", "config.a = 2"],
        ["config.a = 1", "config = { a = 1, b = 1 }", "config.a = 2", "config = { a = 2, b = 1 }"],
        ["config.a = 1", "config.a = 3", "config.a = 2", "config.a = 3"],
        ["config.a = 1", "", "config = { a = 1, b = 2 }", "config.b = 2"],
        ["config.a.b = 1", "", "config = { a.b = 1, c = 2 }", "config.c = 2"],
        ["", "tools.a = 'deny'", "tools.b = 'deny'", "tools = { a = 'deny', b = 'deny' }"],
        ["state_mib = 1", "revoked = ['a']", "state_mib = 1\nconfig.a = 2", "revoked = ['a']\nconfig.a = 2"],
        ["", "plugin = 'other'\nconfig.b = 1", "config.a = 2", "config.a = 2"],
    ] {
        let [read, now, ours, saved] = case.map(table);
        assert_eq!(ours.with_edits("dice", Some(&read), Some(&now)), Ok(saved), "{case:?}");
    }
}
