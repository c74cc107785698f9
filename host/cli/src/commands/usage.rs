use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::Value;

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
    /// What each row is
    #[arg(long, value_enum, default_value_t = By::Time)]
    by: By,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// List the newest single attempts instead, with what broke the cache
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
}

const COUNTS: [&str; 5] = ["calls", "promptTokens", "cacheHitTokens", "completionTokens", "unpricedCalls"];

impl Usage {
    pub async fn run(self, client: &Client) -> Result<()> {
        anyhow::ensure!(!self.csv || !client.json, "--csv cannot be used with --json");
        let bot = client.bot().await?;
        if let Some(count) = self.attempts {
            let answer =
                client.query(&["bots", &bot, "usage", "attempts"], &[("limit", Some(count.to_string()))]).await?;
            return client.show(&answer, || attempts(&answer, self.csv));
        }
        let [from, to] = [self.from, self.to].map(|day| day.map(|day| day.to_string()));
        let currency = self.currency.map(|currency| currency.to_uppercase());
        let query =
            [("from", from), ("to", to), ("bucket", self.bucket), ("currency", currency), ("basis", self.basis)];
        let report = client.query(&["bots", &bot, "usage"], &query).await?;
        let (rows, key, head) = match self.by {
            By::Time => ("series", "bucket", text(&report["bucket"])),
            By::Role => ("byRole", "key", "role".into()),
            By::Model => ("byModel", "key", "model".into()),
            By::Provider => ("byInstance", "key", "provider".into()),
            By::World => ("byWorld", "key", "world".into()),
        };
        let row = |name: &Value, sums: &Value| {
            let [calls, input, cached, output, unpriced] = COUNTS.map(|count| text(&sums[count]));
            let cost = format!("{:.6}", sums["cost"].as_f64().unwrap_or(0.0));
            [text(name), calls, input, cached, output, cost, text(&report["currency"]), unpriced]
        };
        let rows = list(&report[rows]).iter().map(|sums| row(&sums[key], sums));
        let heads = [&head, "calls", "input", "cached", "output", "cost", "currency", "unpriced"];
        if self.csv {
            return print::line(csv(heads, rows));
        }
        let total = row(&report["totals"]["key"], &report["totals"]);
        let heads = heads.map(str::to_uppercase);
        client.show(&report, || {
            table(heads.each_ref().map(String::as_str), rows.chain([total])) + &other_ledgers(&report)
        })
    }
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

fn attempts(answer: &Value, as_csv: bool) -> String {
    let rows = list(&answer["attempts"]).iter().map(|attempt| {
        let [role, world, model, outcome, cause] =
            ["role", "world", "model", "outcome", "cause"].map(|key| text(&attempt[key]));
        let [input, cached, output] = ["input", "cachedInput", "output"].map(|meter| text(&attempt["meters"][meter]));
        [time(&attempt["ts"]), role, world, model, outcome, input, cached, output, cause]
    });
    match as_csv {
        true => {
            csv(["time", "role", "world", "model", "outcome", "input", "cached", "output", "cache broken by"], rows)
        }
        false => {
            table(["TIME", "ROLE", "WORLD", "MODEL", "OUTCOME", "INPUT", "CACHED", "OUTPUT", "CACHE BROKEN BY"], rows)
        }
    }
}
