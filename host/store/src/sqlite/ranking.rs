//! Finds the conversations that spent most, with no more of them in memory than it names.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::Tally;
use insula_core::{ConversationId, zoned};
use rusqlite::Connection;
use rust_decimal::Decimal;

use super::conversations::Total;
use super::error::Sql;
use super::number::{Number, read_id};
use super::rows::from_json;
use super::sums;
use crate::conversations::{RankBy, Ranking};

struct Contest {
    by: RankBy,
    /// By cost and tokens, and among equals the one that was met first.
    leaders: BTreeMap<(Decimal, u64, Reverse<Number>), Tally>,
    others: Tally,
    erased: Tally,
}

impl Contest {
    /// Takes all of one conversation's.
    fn enter(&mut self, of: Number, tally: Tally) {
        if of == Number::ERASED {
            return self.erased.add(&tally);
        }
        let ledger = tally.ledgers.iter().find(|ledger| ledger.is(&self.by.currency, self.by.basis));
        let cost = ledger.map(|ledger| ledger.sum.known_amount()).unwrap_or_default();
        self.leaders.insert((cost, Total::tokens_of(&tally), Reverse(of)), tally);
        if self.leaders.len() > self.by.most
            && let Some((_, least)) = self.leaders.pop_first()
        {
            self.others.add(&least);
        }
    }
}

pub fn has_others_than_main(db: &Connection) -> Sql<bool> {
    let sql = "SELECT 1 FROM usage WHERE conversation < 0 UNION ALL SELECT 1 FROM usage WHERE conversation > 0";
    db.prepare_cached(sql)?.exists([])
}

pub fn between(db: &Connection, zone: Tz, from: NaiveDate, to: NaiveDate, by: RankBy) -> Sql<Ranking> {
    let _snapshot = db.unchecked_transaction()?;
    let (summed, mut unsummed) = (sums::summed_in(db, zone)?, BTreeMap::<Number, Tally>::new());
    sums::each_row(db, [summed.unwrap_or(0), i64::MAX], |of, row| {
        if (from..=to).contains(&zoned(row.ts, zone).date_naive()) {
            unsummed.entry(of).or_default().add(&row.tally());
        }
    })?;
    let mut contest = Contest { by, leaders: BTreeMap::new(), others: Tally::default(), erased: Tally::default() };
    if summed.is_some() {
        let sql = "SELECT conversation, tally FROM usage_shares WHERE day BETWEEN ? AND ? ORDER BY conversation";
        let (mut statement, mut current) = (db.prepare(sql)?, None::<(Number, Tally)>);
        let mut rows = statement.query([from.to_string(), to.to_string()])?;
        while let Some(row) = rows.next()? {
            let of: Number = row.get(0)?;
            if let Some((ended, tally)) = current.take_if(|(number, _)| *number != of) {
                contest.enter(ended, tally);
            }
            let (_, tally) = current.get_or_insert_with(|| (of, unsummed.remove(&of).unwrap_or_default()));
            tally.add(&from_json(row, 1)?);
        }
        unsummed.extend(current);
    }
    unsummed.into_iter().for_each(|(of, tally)| contest.enter(of, tally));

    let mut known = db.prepare("SELECT id, name FROM conversations WHERE number = ?")?;
    let named = contest.leaders.into_iter().rev().map(|((.., Reverse(of)), tally)| match of {
        Number::MAIN => Ok((ConversationId::MAIN, String::new(), tally)),
        guest => known.query_one([guest], |row| Ok((read_id(row, 0)?, row.get(1)?, tally))),
    });
    Ok(Ranking { dearest: named.collect::<Sql<_>>()?, others: contest.others, erased: contest.erased })
}
