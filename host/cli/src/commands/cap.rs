use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};

use super::figures;
use crate::client::Client;
use crate::print::{list, table, text};

#[derive(Subcommand)]
pub enum Command {
    /// Show the caps in force, and how much of each is used
    Show,
    /// Set caps, and keep the others. A daily one takes the place of the default cap
    Set(Amounts),
    /// Lift some caps, or all. Lifting a daily one lifts the default cap too
    Lift { caps: Vec<Cap> },
    #[command(about = about_reset())]
    Reset,
}

fn about_reset() -> String {
    let [money, tokens] = figures::default_cap();
    format!("Go back to the default cap alone: {money} a day, or {tokens} where the price is not known")
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Amounts {
    #[arg(long, value_name = "AMOUNT", value_parser = money)]
    daily_cost: Option<f64>,
    #[arg(long, value_name = "AMOUNT", value_parser = money)]
    monthly_cost: Option<f64>,
    #[arg(long, value_name = "TOKENS")]
    daily_tokens: Option<u64>,
    #[arg(long, value_name = "TOKENS")]
    monthly_tokens: Option<u64>,
    /// Of the caps on cost; at first USD
    #[arg(long)]
    currency: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Cap {
    DailyCost,
    MonthlyCost,
    DailyTokens,
    MonthlyTokens,
}

/// JSON would turn an infinite amount into null, which lifts the cap.
fn money(written: &str) -> Result<f64> {
    let amount: f64 = written.parse()?;
    ensure!(amount.is_finite() && amount >= 0.0, "an amount is a number from 0 up; `insula cap lift` lifts a cap");
    Ok(amount)
}

impl Amounts {
    fn change(self) -> Value {
        let members = [
            ("dailyCost", json!(self.daily_cost)),
            ("monthlyCost", json!(self.monthly_cost)),
            ("dailyTokens", json!(self.daily_tokens)),
            ("monthlyTokens", json!(self.monthly_tokens)),
            ("currency", json!(self.currency)),
        ];
        members.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }
}

fn lifted(caps: &[Cap]) -> Value {
    let mut change = json!({});
    for cap in if caps.is_empty() { Cap::value_variants() } else { caps } {
        let member = match cap {
            Cap::DailyCost => "dailyCost",
            Cap::MonthlyCost => "monthlyCost",
            Cap::DailyTokens => "dailyTokens",
            Cap::MonthlyTokens => "monthlyTokens",
        };
        change[member] = Value::Null;
        if matches!(cap, Cap::DailyCost | Cap::DailyTokens) {
            change["defaultCap"] = json!(false);
        }
    }
    change
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        let change = match self {
            Self::Show => None,
            Self::Set(amounts) => Some(amounts.change()),
            Self::Lift { caps } => Some(lifted(&caps)),
            Self::Reset => {
                let mut change = lifted(&[]);
                change["defaultCap"] = json!(true);
                Some(change)
            }
        };
        if let Some(budget) = change {
            client.put(&["bots", &bot, "settings"], json!({ "budget": budget })).await?;
        }
        let (status, providers) = (client.get(&["bots", &bot]).await?, client.get(&["providers"]).await?);
        client.show(&json!({ "caps": status["caps"] }), || match list(&status["caps"]) {
            [] => format!("No cap applies to {bot} on the provider {}.", text(&status["provider"]["name"])),
            caps => table(["CAP", "USED", "LIMIT", ""], caps.iter().map(row)) + &unpriced(&status, &providers),
        })
    }
}

fn amount(value: &Value) -> String {
    ((value.as_f64().unwrap_or(0.0) * 1e6).round() / 1e6).to_string()
}

fn limit(cap: &Value) -> String {
    format!("{} {}", amount(&cap["limit"]), text(&cap["unit"]))
}

fn row(cap: &Value) -> [String; 4] {
    let note = if cap["default"] == true { "the default" } else { "" };
    [text(&cap["key"]).replace('_', "-"), amount(&cap["used"]), limit(cap), note.into()]
}

/// A cap on cost stops a model whose cost cannot be counted.
fn unpriced(status: &Value, providers: &Value) -> String {
    let name = &status["provider"]["name"];
    let Some(provider) = list(&providers["providers"]).iter().find(|provider| provider["name"] == *name) else {
        return String::new();
    };
    let mut units = list(&status["caps"]).iter().map(|cap| text(&cap["unit"]));
    let uncounted = units.find(|unit| unit != "tokens" && !figures::is_priced_in(&provider["figures"], unit));
    let warn = |unit: String| {
        let name = text(name);
        format!("\n{name} has no price in {unit}, so it is not called under this cap. Give it `prices`, or cap tokens.")
    };
    uncounted.map(warn).unwrap_or_default()
}

/// The line that follows a change of provider. `status` is the bot's.
pub fn summary(status: &Value) -> String {
    let each = |cap: &Value| {
        format!("{} a {}", limit(cap), if text(&cap["key"]).starts_with("daily") { "day" } else { "month" })
    };
    let caps: Vec<String> = list(&status["caps"]).iter().map(each).collect();
    if caps.is_empty() {
        return String::new();
    }
    format!("\nIt may spend {}; `insula cap` changes or lifts that.", caps.join(" and "))
}
