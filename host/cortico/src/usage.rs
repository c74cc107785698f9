//! Rows of the ledger, in both directions.

use std::collections::HashSet;

use chrono_tz::Tz;
use insula_core::usage::{Basis, Charge, Outcome, Spent, UsageRow};
use insula_core::{Meters, Result, Write, iso_time};
use rust_decimal::Decimal;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::job::{BATCH, Job};
use crate::reading::{Lines, find, instant};

/// No real call comes near it, and it keeps every sum within range.
const LARGEST: f64 = 1e12;
const COUNTS: [&str; 5] = ["promptTokens", "cacheHitTokens", "cacheMissTokens", "completionTokens", "reasoningTokens"];

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn count(value: &Value) -> Option<u64> {
    number(value).filter(|number| (0.0..LARGEST).contains(number)).map(|number| number as u64)
}

fn amount(value: &Value) -> Decimal {
    number(value).filter(|number| number.abs() < LARGEST).and_then(|number| number.try_into().ok()).unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn charge(charge: &Value) -> Option<Charge> {
    let sum = |meters: &[&str]| -> Decimal {
        let lines = items(&charge["lines"]).iter().filter(|line| meters.iter().any(|meter| line["meter"] == *meter));
        lines.map(|line| amount(&line["amount"])).sum()
    };
    let (cached_input, uncached_input, output) =
        (sum(&["cachedInput"]), sum(&["uncachedInput", "input"]), sum(&["output"]));
    Some(Charge {
        currency: charge["quote"]["currency"].as_str()?.into(),
        basis: if charge["quote"]["basis"] == "equivalent" { Basis::Equivalent } else { Basis::Marginal },
        complete: !charge["amount"].is_null(),
        other: (amount(&charge["knownAmount"]) - cached_input - uncached_input - output).round_dp(12),
        cached_input,
        uncached_input,
        output,
    })
}

fn read(record: &Value, zone: Tz) -> Option<UsageRow> {
    let (attempt, text) = (&record["attempt"], |value: &Value| value.as_str().map(String::from));
    // The flat counts say 0 for what is unknown, and only the attempt tells the two apart.
    let meter = |flat: &str, own: &str| match count(&record[flat]) {
        None | Some(0) if attempt.is_object() => count(&attempt["meters"][own]),
        counted => counted,
    };
    let meters = Meters {
        input: meter("promptTokens", "input"),
        cached_input: meter("cacheHitTokens", "cachedInput"),
        uncached_input: meter("cacheMissTokens", "uncachedInput"),
        cache_write: count(&attempt["meters"]["cacheWrite"]),
        output: meter("completionTokens", "output"),
        reasoning: meter("reasoningTokens", "reasoning"),
    };
    let outcome = match (attempt["outcome"].as_str(), record["outcome"].as_str()) {
        (Some("aborted"), _) => Outcome::Aborted,
        (Some("discarded"), _) | (_, Some("discarded")) => Outcome::Discarded,
        (Some("incomplete"), None) => Outcome::Incomplete,
        (Some("completed") | None, None) => Outcome::Completed,
        _ => Outcome::Failed,
    };
    let charges = if attempt["charges"].is_array() { &attempt["charges"] } else { &record["charges"] };
    let charges: Vec<_> = items(charges).iter().filter_map(charge).collect();
    let paid = charges.iter().filter(|charge| charge.basis == Basis::Marginal);
    let cost = paid.map(|charge| (charge.currency.clone(), charge.known_amount())).collect();
    let role = text(&record["role"])?;
    Some(UsageRow {
        ts: instant(record["ts"].as_str()?, zone)?,
        run: text(&record["run"]).unwrap_or_default(),
        session: text(&record["sessionId"]).unwrap_or_default(),
        label: text(&record["label"]).unwrap_or_else(|| role.clone()),
        provider: attempt.is_object().then(|| text(&attempt["origin"]["instance"]).unwrap_or("unknown".into())),
        world: role.strip_prefix("worlds.").map(String::from),
        model: text(&record["model"]).unwrap_or_default(),
        round: count(&record["round"]),
        elapsed_ms: count(&attempt["elapsedMs"]).or(count(&record["failedAfterMs"])).unwrap_or(0),
        status: count(&attempt["status"]).or(count(&record["status"])).and_then(|status| status.try_into().ok()),
        prefix_hash: text(&record["prefixHash"]),
        diagnostic: attempt["purpose"] == "diagnostic",
        service_tier: text(&attempt["serviceTier"]),
        counted: if attempt.is_object() {
            Spent { tokens: meters.total().unwrap_or(0), cost, ..Spent::default() }
        } else {
            Spent::default()
        },
        role,
        outcome,
        meters,
        charges,
        ..UsageRow::default()
    })
}

pub fn write(id: &str, row: &UsageRow, zone: Tz) -> Value {
    let number = |amount: Decimal| f64::try_from(amount).unwrap_or(0.0);
    let (meters, ts) = (row.meters, iso_time(row.ts, zone));
    let charge = |charge: &Charge| {
        let parts = [
            ("cachedInput", meters.cached_input, charge.cached_input),
            ("uncachedInput", meters.uncached_input, charge.uncached_input),
            ("output", meters.output, charge.output),
        ];
        let line = |(meter, quantity, amount)| json!({ "meter": meter, "unit": "token", "quantity": quantity, "amount": number(amount) });
        let missing =
            parts.iter().filter(|(_, quantity, _)| !charge.complete && quantity.is_none()).map(|(meter, ..)| *meter);
        let known = number(charge.known_amount());
        json!({
            "quote": { "currency": charge.currency, "basis": charge.basis, "source": "insula", "rules": [], "id": "insula", "capturedAt": ts },
            "amount": charge.complete.then_some(known),
            "knownAmount": known,
            "missing": missing.collect::<Vec<_>>(),
            "lines": parts.map(line),
        })
    };
    let charges: Vec<_> = row.charges.iter().map(charge).collect();
    let mut record = json!({
        "version": 2, "recordId": id, "ts": ts, "run": row.run, "round": row.round,
        "sessionId": row.session, "role": row.role, "label": row.label, "model": row.model,
        "promptTokens": meters.input.unwrap_or(0), "completionTokens": meters.output.unwrap_or(0),
        "cacheHitTokens": meters.cached_input.unwrap_or(0), "cacheMissTokens": meters.uncached_input.unwrap_or(0),
        "reasoningTokens": meters.reasoning.unwrap_or(0), "prefixHash": row.prefix_hash,
        "outcome": match row.outcome {
            Outcome::Completed | Outcome::Incomplete => None,
            Outcome::Discarded => Some("discarded"),
            Outcome::Failed | Outcome::Aborted => Some("failed"),
        },
    });
    match &row.provider {
        None => record["charges"] = charges.into(),
        Some(provider) => {
            record["attempt"] = json!({
                "id": id, "generationId": id, "ordinal": 0, "startedAt": ts, "elapsedMs": row.elapsed_ms,
                "origin": { "instance": provider, "module": "insula", "model": row.model, "compatibilityDomain": provider },
                "requestId": null, "responseId": null, "outcome": row.outcome, "status": row.status,
                "serviceTier": row.service_tier, "purpose": if row.diagnostic { "diagnostic" } else { "generation" },
                "meters": meters, "charges": charges,
            });
            record["attempt"]["meters"]["total"] = meters.total().into();
        }
    }
    record.as_object_mut().into_iter().for_each(|members| members.retain(|_, member| !member.is_null()));
    record
}

pub async fn carry(job: &mut Job<'_>, zone: Tz) -> Result<()> {
    let Some(mut lines) = Lines::open(&find(&job.data, "usage.jsonl"), &job.source)? else { return Ok(()) };
    let mut seen = HashSet::<[u8; 16]>::new();
    loop {
        let mut rows = Vec::new();
        while rows.len() < BATCH
            && let Some(record) = lines.next::<Value>(&mut job.report)?
        {
            let id = record["recordId"].as_str().or(record["attempt"]["id"].as_str());
            let mut is_new = |id: &str| Sha256::digest(id).first_chunk().is_none_or(|short| seen.insert(*short));
            if COUNTS.iter().any(|key| !record[key].is_null() && count(&record[key]).is_none()) {
                job.report.remark("counts of tokens that cannot be read became unknown", lines.place());
            }
            match read(&record, zone) {
                None => job.report.remark("usage rows with no valid time or role were left out", lines.place()),
                Some(row) if id.is_none_or(&mut is_new) => rows.push(Write::Usage(Box::new(row))),
                Some(_) => job.report.remark("usage rows that repeat an earlier one were left out", lines.place()),
            }
        }
        if rows.is_empty() {
            (job.progress)("usage", 1, 1);
            return Ok(());
        }
        job.report.count("usage rows", rows.len());
        job.bot.store().commit(rows.into()).await?;
        (job.progress)("usage", lines.bytes_read.min(lines.bytes), lines.bytes);
    }
}
