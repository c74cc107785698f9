use std::collections::BTreeMap;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use crate::client::Client;
use crate::print::{self, csv, list, table, text, time};

#[derive(Args)]
pub struct Usage {
    /// The first day, in the bot's zone
    #[arg(long, value_name = "DATE")]
    from: Option<chrono::NaiveDate>,
    /// The last day
    #[arg(long, value_name = "DATE")]
    to: Option<chrono::NaiveDate>,
    #[arg(long, value_parser = ["minute", "hour", "day", "week", "month", "auto"])]
    bucket: Option<String>,
    #[arg(long)]
    currency: Option<String>,
    #[arg(long, value_parser = ["marginal", "equivalent"])]
    basis: Option<String>,
    /// Only what this conversation used
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// What each row is. With several bots and neither --bot nor --bucket, `bot` stands in for `time`
    #[arg(long, value_enum, default_value_t = By::Time)]
    by: By,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// List the newest single attempts instead, with their cost and what broke the cache
    #[arg(long, value_name = "COUNT", num_args = 0..=1, default_missing_value = "30", conflicts_with_all = ["from", "to", "bucket", "currency", "basis", "by"])]
    attempts: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Time,
    Role,
    Model,
    Provider,
    World,
    Conversation,
    Bot,
}

const COUNTS: [&str; 5] = ["calls", "promptTokens", "cacheHitTokens", "completionTokens", "unpricedCalls"];

impl Usage {
    pub async fn run(self, client: &Client) -> Result<()> {
        anyhow::ensure!(!self.csv || !client.json, "--csv cannot be used with --json");
        if let Some(count) = self.attempts {
            let query = [("limit", Some(count.to_string())), ("conversation", self.conversation)];
            let answer = client.query(&["bots", &client.bot().await?, "usage", "attempts"], &query).await?;
            return client.show(&answer, || attempts(&answer, self.csv));
        }
        let bots = match client.named_bot() {
            Some(bot) => vec![json!({ "name": bot })],
            None if self.conversation.is_some() => vec![json!({ "name": client.bot().await? })],
            None => list(&client.get(&["bots"]).await?["bots"]).to_vec(),
        };
        let (rows, key, head) = match self.by {
            By::Time if bots.len() > 1 && self.bucket.is_none() => return self.by_bot(client, &bots).await,
            By::Bot => return self.by_bot(client, &bots).await,
            By::Time => ("series", "bucket", None),
            By::Role => ("byRole", "key", Some("role")),
            By::Model => ("byModel", "key", Some("model")),
            By::Provider => ("byInstance", "key", Some("provider")),
            By::World => ("byWorld", "key", Some("world")),
            By::Conversation => ("byConversation", "key", Some("conversation")),
        };
        let report = self.report(client, &client.bot().await?).await?;
        let head = head.map_or_else(|| text(&report["bucket"]), String::from);
        let rows = list(&report[rows]).iter().map(|sums| row(&self.title(sums, key), sums, &report["currency"]));
        let total = row(&report["totals"]["key"], &report["totals"], &report["currency"]);
        client.show(&report, || self.lay_out(&head, rows.collect(), vec![total], &other_ledgers(&report)))
    }

    /// People know a conversation by its name, and programs by its id alone.
    fn title(&self, sums: &Value, key: &str) -> Value {
        match (self.by, sums["label"].as_str()) {
            (By::Conversation, Some(name)) if !self.csv && !name.is_empty() => {
                format!("{} ({name})", text(&sums[key])).into()
            }
            _ => sums[key].clone(),
        }
    }

    async fn report(&self, client: &Client, bot: &str) -> Result<Value> {
        let [from, to] = [self.from, self.to].map(|day| day.map(|day| day.to_string()));
        let currency = self.currency.as_deref().map(str::to_uppercase);
        let (bucket, basis) = (self.bucket.clone(), self.basis.clone());
        let query = [
            ("from", from),
            ("to", to),
            ("bucket", bucket),
            ("currency", currency),
            ("basis", basis),
            ("conversation", self.conversation.clone()),
        ];
        client.query(&["bots", bot, "usage"], &query).await
    }

    /// With a total for each currency, since those are never converted.
    async fn by_bot(&self, client: &Client, bots: &[Value]) -> Result<()> {
        let (mut each, mut totals, mut notes) = (Vec::new(), BTreeMap::new(), String::new());
        for bot in bots {
            let name = text(&bot["name"]);
            if !bot["error"].is_null() {
                eprintln!("{}", print::plain(&format!("The bot {name} is not included: {}", text(&bot["error"]))));
                continue;
            }
            let report = self.report(client, &name).await?;
            let (mut sums, currency) = (report["totals"].clone(), &report["currency"]);
            let total = totals.entry(text(currency)).or_insert_with(|| json!({ "key": "total", "currency": currency }));
            for count in COUNTS {
                total[count] = (total[count].as_u64().unwrap_or(0) + sums[count].as_u64().unwrap_or(0)).into();
            }
            total["cost"] = (total["cost"].as_f64().unwrap_or(0.0) + sums["cost"].as_f64().unwrap_or(0.0)).into();
            notes += &other_ledgers(&report).replace("\nNot included:", &format!("\nNot included for {name}:"));
            (sums["key"], sums["currency"]) = (name.into(), currency.clone());
            each.push(sums);
        }
        let totals: Vec<Value> = totals.into_values().collect();
        let rows = |sums: &[Value]| -> Vec<Row> {
            sums.iter().map(|sums| row(&sums["key"], sums, &sums["currency"])).collect()
        };
        client.show(&json!({ "byBot": each, "totals": totals }), || {
            self.lay_out("bot", rows(&each), rows(&totals), &notes)
        })
    }

    fn lay_out(&self, head: &str, rows: Vec<Row>, totals: Vec<Row>, notes: &str) -> String {
        let heads = [head, "calls", "input", "cached", "output", "cost", "currency", "unpriced"];
        if self.csv {
            return csv(heads, rows);
        }
        table(heads.map(str::to_uppercase).each_ref().map(String::as_str), rows.into_iter().chain(totals)) + notes
    }
}

type Row = [String; 8];

fn row(name: &Value, sums: &Value, currency: &Value) -> Row {
    let [calls, input, cached, output, unpriced] = COUNTS.map(|count| text(&sums[count]));
    let cost = format!("{:.6}", sums["cost"].as_f64().unwrap_or(0.0));
    [text(name), calls, input, cached, output, cost, text(currency), unpriced]
}

/// Charges in another currency or on another basis are never added in, so they are named.
fn other_ledgers(report: &Value) -> String {
    let is_other = |balance: &&Value| ["currency", "basis"].iter().any(|key| balance[key] != report[key]);
    let note = |balance: &Value| {
        let (currency, basis) = (text(&balance["currency"]), text(&balance["basis"]));
        let amount = balance["knownAmount"].as_f64().unwrap_or(0.0);
        format!("\nNot included: {amount:.6} {currency}, {basis}. See it with --currency {currency} --basis {basis}.")
    };
    list(&report["balances"]).iter().filter(is_other).map(note).collect()
}

/// What was paid and in which currency, or nothing if that is not known.
fn cost_of(attempt: &Value) -> [String; 2] {
    let is_paid = |charge: &&Value| charge["basis"] == "marginal" && charge["complete"] == true;
    let Some(charge) = list(&attempt["charges"]).iter().find(is_paid) else { return Default::default() };
    let parts = ["cachedInput", "uncachedInput", "output", "other"];
    let amount: f64 = parts.iter().map(|part| text(&charge[part]).parse().unwrap_or(0.0)).sum();
    [format!("{amount:.6}"), text(&charge["currency"])]
}

fn attempts(answer: &Value, as_csv: bool) -> String {
    let rows = list(&answer["attempts"]).iter().map(|attempt| {
        let [role, world, model, outcome, cause, conversation] =
            ["role", "world", "model", "outcome", "cause", "conversation"].map(|key| text(&attempt[key]));
        let [input, cached, output] = ["input", "cachedInput", "output"].map(|meter| text(&attempt["meters"][meter]));
        let [cost, currency] = cost_of(attempt);
        [time(&attempt["ts"]), role, world, model, outcome, input, cached, output, cause, cost, currency, conversation]
    });
    let heads = [
        "time",
        "role",
        "world",
        "model",
        "outcome",
        "input",
        "cached",
        "output",
        "cache broken by",
        "cost",
        "currency",
        "conversation",
    ];
    if as_csv { csv(heads, rows) } else { table(heads.map(str::to_uppercase).each_ref().map(String::as_str), rows) }
}
