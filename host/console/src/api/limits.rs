//! The host's defaults and limits, as `x-limits` in the API's description. The web app is built with them, so that it
//! repeats none.

use std::ops::RangeInclusive;

use insula_core::usage::Caps;
use insula_core::{Allowance, limits};
use insula_runtime::{ConversationSettings, defaults};
use insula_sandbox::{Limits, PLUGIN_BYTES};
use serde_json::{Value, json};

use super::conversations::SEARCH_BYTES;
use super::diagnostics::EXPORTED_LINES;

/// What the types of the settings can hold.
const SHORT: u32 = u16::MAX as u32;
const LONG: u32 = u32::MAX;
/// A decimal has 96 bits.
const DECIMAL: f64 = 7.9e28;

pub fn described() -> Value {
    json!({
        "idChars": limits::ID_CHARS,
        "idPattern": format!(r"[a-z][a-z0-9_\-]{{0,{}}}", limits::ID_CHARS - 1),
        "providerSecretPattern": r"[A-Za-z_]\w*",
        "answerChars": limits::ANSWER_CHARS,
        "attachments": limits::ATTACHMENTS,
        "attachmentBytes": limits::ATTACHMENT_BYTES,
        "pageItems": limits::QUERY_EVENTS,
        "pluginBytes": PLUGIN_BYTES,
        "memoryFileBytes": defaults::MEMORY_FILE_BYTES,
        "settingsBytes": defaults::SETTINGS_BYTES,
        "retentionDays": SHORT,
        "waitMs": LONG,
        "capCost": DECIMAL,
        "capTokens": i64::MAX,
        "currencyBytes": limits::CURRENCY_BYTES,
        "capWarningPercent": limits::CAP_WARNING_PERCENT,
        "temperature": insula_providers::limits::TEMPERATURE,
        "cacheMinutes": insula_providers::limits::CACHE_MINUTES,
        "longCacheMinutes": insula_providers::limits::LONG_CACHE_MINUTES,
        "exportedLogLines": EXPORTED_LINES,
        "eventTextBytes": limits::EVENT_TEXT_BYTES,
        "conversationIdBytes": limits::CONVERSATION_ID_BYTES,
        "conversationNameChars": limits::CONVERSATION_NAME_CHARS,
        "conversationSearchBytes": SEARCH_BYTES,
        "guestMemoryFileBytes": defaults::GUEST_MEMORY_FILE_BYTES,
        "conversations": of_conversations(),
        "mount": of_a_mount(),
        "defaults": {
            "persona": defaults::PERSONA_PLUGIN,
            "provider": defaults::OFFLINE,
            "mostUrgentTrigger": Allowance::default().most_urgent,
            "memoryDays": defaults::MEMORY_DAYS,
            "currency": Caps::default().currency,
            "dailyCap": { "usd": limits::DEFAULT_DAILY_USD, "tokens": limits::DEFAULT_DAILY_TOKENS },
        },
    })
}

/// Each of `[conversations]` that is a number.
fn of_conversations() -> Value {
    let usual = ConversationSettings::default();
    let figure =
        |usual: u32, range: RangeInclusive<u32>| json!({ "usual": usual, "min": range.start(), "max": range.end() });
    json!({
        "turnsAtOnce": figure(usual.turns_at_once, ConversationSettings::TURNS_AT_ONCE),
        "awakeAtOnce": figure(usual.awake_at_once, ConversationSettings::AWAKE_AT_ONCE),
        "sleepAfterSeconds": figure(usual.sleep_after_seconds, ConversationSettings::SLEEP_AFTER_SECONDS),
        "guestSharePercent": figure(usual.guest_share_percent, ConversationSettings::PERCENT),
        "allGuestsPercent": figure(usual.all_guests_percent, ConversationSettings::PERCENT),
    })
}

/// Each of `MountLimits` that is a number.
fn of_a_mount() -> Value {
    let (sandbox, allowance) = (Limits::default(), Allowance::default());
    let figure = |usual: u64, min: u32, max: u32| json!({ "usual": usual, "min": min, "max": max });
    json!({
        "memoryMib": figure(sandbox.memory_bytes as u64 >> 20, 1, SHORT),
        "stateMib": figure(allowance.state_bytes as u64 >> 20, 0, SHORT),
        "folderMib": figure(sandbox.folder_bytes >> 20, 0, LONG),
        "cpuSeconds": figure(sandbox.cpu.as_secs(), 1, SHORT),
        "hookSeconds": figure(limits::HOOK.as_secs(), 1, SHORT),
        "toolSeconds": figure(limits::TOOL.as_secs(), 1, SHORT),
        "connections": figure(sandbox.connections as u64, 0, SHORT),
        "silenceSeconds": figure(sandbox.silence.as_secs(), 1, SHORT),
        "eventsPerMinute": figure(allowance.events_per_minute.into(), 0, LONG),
        "wakesPerMinute": figure(allowance.wakes_per_minute.into(), 0, LONG),
        "programMemoryMib": figure(sandbox.program_memory_bytes >> 20, 1, LONG),
        "programProcesses": figure(sandbox.program_processes, 1, SHORT),
        "programSeconds": figure(sandbox.program_time.as_secs(), 1, LONG),
    })
}
