//! A provider's price, limits and image support, in words.

use insula_core::limits::{DEFAULT_DAILY_TOKENS, DEFAULT_DAILY_USD};
use serde_json::Value;

use crate::print::{table, text};

const UNKNOWN: &str = "unknown";

/// Whether a cap on cost in this currency can count the provider's calls.
pub fn is_priced_in(figures: &Value, currency: &str) -> bool {
    figures["capCurrencies"].as_array().is_none_or(|all| all.iter().any(|counted| *counted == currency))
}

/// The default cap's amounts: in money, and in tokens.
pub fn default_cap() -> [String; 2] {
    [format!("{DEFAULT_DAILY_USD} USD"), format!("{} million tokens", DEFAULT_DAILY_TOKENS as f64 / 1e6)]
}

fn rate(value: &Value) -> String {
    if value.is_null() { "?".into() } else { text(value) }
}

fn source(figures: &Value, figure: &str) -> String {
    match figures[figure]["source"].as_str() {
        Some("settings") => "insula.toml".into(),
        Some("server") => "the server".into(),
        Some("catalogue") => format!("the catalogue of {}", text(&figures["catalogue"])),
        Some(_) => "the default".into(),
        None => String::new(),
    }
}

pub fn short_price(figures: &Value) -> String {
    let price = &figures["price"];
    if figures["reportsCharge"] == true {
        return "as it reports".into();
    }
    if price.is_null() {
        return UNKNOWN.into();
    }
    let (currency, source) = (text(&price["currency"]), text(&price["source"]));
    format!("{}/{} {currency} ({source})", rate(&price["input"]), rate(&price["output"]))
}

fn rates(price: &Value) -> String {
    if price.is_null() {
        return UNKNOWN.into();
    }
    let (input, output, currency) = (rate(&price["input"]), rate(&price["output"]), text(&price["currency"]));
    format!("{input} in and {output} out, in {currency} a million tokens")
}

/// The lines for a provider that was just added.
pub fn cost_and_cap(figures: &Value) -> String {
    if figures["billed"] != true {
        return String::new();
    }
    let cost = match &figures["price"] {
        _ if figures["reportsCharge"] == true => "It reports what each call costs.".into(),
        Value::Null => "Its price is not known.".into(),
        price => format!("Its price is {}, from {}.", rates(price), source(figures, "price")),
    };
    let [money, tokens] = default_cap();
    let cap = if is_priced_in(figures, "USD") { money } else { tokens };
    format!("\n{cost}\nBy default each bot may spend {cap} a day on it; `insula cap` changes or lifts that.")
}

/// From a provider's figures, or the result of its test.
pub fn ollama_advice(answer: &Value) -> Option<String> {
    let wanted = answer["ollamaWindowToSet"].as_u64()?;
    Some(format!("restart Ollama with OLLAMA_CONTEXT_LENGTH={wanted}, or raise the model's num_ctx if it has one"))
}

pub fn sheet(provider: &Value) -> String {
    let figures = &provider["figures"];
    let price = &figures["price"];
    let row = |name: &str, value: String, figure: &str| [name.to_owned(), value, source(figures, figure)];
    let tokens = |figure: &str| figures[figure]["tokens"].as_u64().map_or(UNKNOWN.into(), |tokens| tokens.to_string());
    let detail = |name: &str, value: &Value| (!value.is_null()).then(|| row(name, text(value), ""));
    let note = |applies: bool, name: &str, value: &str| applies.then(|| row(name, value.into(), ""));
    let rows = [
        Some(row("Window", tokens("window"), "window")),
        ollama_advice(figures).map(|advice| row("  too small", advice, "")),
        Some(row("Output limit", tokens("maxOutput"), "maxOutput")),
        Some(row("Images", (if figures["images"]["taken"] == true { "yes" } else { "no" }).into(), "images")),
        Some(row("Price", rates(price), "price")),
        detail("  cached input", &price["cachedInput"]),
        detail("  cache write", &price["cacheWrite"]),
        detail("  other rates from an input of", &price["bandFrom"]),
        detail("  other rates from", &price["changesOn"]),
        note(price["peakHours"] == true, "  peak hours", "the rates depend on the time of day"),
        note(price["whole"] == false, "  incomplete", "a rate is missing, so caps take the price as unknown"),
        figures["cacheMinutes"].as_u64().map(|minutes| row("Cache", format!("kept for {minutes} minutes"), "")),
        note(figures["reportsCharge"] == true, "Charge", "as the provider reports it, in place of the price"),
    ];
    table([&text(&provider["name"]), &text(&provider["model"]), "FROM"], rows.into_iter().flatten())
}
