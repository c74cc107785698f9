//! Holds a bot to its caps. A call goes out only if its worst case, added to all that is spent and reserved, fits.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use chrono_tz::Tz;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::outlay::Outlay;
use crate::types::usage::{Basis, Cap, CapStatus, Group, Outcome, Spent, Tally, UsageRow, rounded};
use crate::types::{
    ConversationId, Error, GuestSettings, Maker, Millis, ModelFacts, Result, Settings, Undo, limits, zoned,
};

/// What a response is taken to have been where the provider does not say, and the least that a cap lets one be.
const USUAL_OUTPUT: u64 = 4096;
/// A model with no `max_tokens` is sent no limit while the caps have room for a few responses of this size.
const LARGEST_OUTPUT: u64 = 128_000;
const RESPONSES_OF_ROOM: u64 = 2;
/// Closer to a cap it is held to half the room, and to this, which few models refuse as too large.
const LARGEST_LIMIT: u64 = 32_768;

/// The ledger's sums for one day in one zone.
pub(crate) struct Totals {
    date: NaiveDate,
    zone: Tz,
    /// Today's and this month's.
    counted: (Spent, Spent),
    /// The part of those that no provider reported.
    estimated: (Spent, Spent),
}

impl Totals {
    /// `days` are those of the month up to `date`.
    pub fn of(date: NaiveDate, zone: Tz, days: &[(NaiveDate, Group, Tally)]) -> Self {
        let mut totals = Self { date, zone, counted: Default::default(), estimated: Default::default() };
        days.iter().for_each(|(on, _, tally)| totals.add(*on, tally));
        totals
    }

    fn are_for(&self, ts: Millis, zone: Tz) -> bool {
        self.zone == zone && self.date == zoned(ts, zone).date_naive()
    }

    fn add(&mut self, on: NaiveDate, tally: &Tally) {
        for (sums, more) in [(&mut self.counted, &tally.counted), (&mut self.estimated, &tally.estimated())] {
            sums.1.add(more);
            if on == self.date {
                sums.0.add(more);
            }
        }
    }
}

/// A cap, and how the bot stands under it.
pub(crate) struct Standing {
    cap: Cap,
    used: Decimal,
    estimated: Decimal,
    needed: Decimal,
}

impl Standing {
    pub fn status(self) -> CapStatus {
        let number = |amount: Decimal| amount.to_f64().unwrap_or_default();
        CapStatus {
            key: self.cap.key,
            unit: self.cap.unit,
            limit: number(self.cap.limit),
            used: number(self.used),
            estimated: number(self.estimated),
            needed: number(self.needed),
            default: self.cap.default,
        }
    }

    pub fn warning(&self) -> Option<String> {
        let Self { cap, used, needed, .. } = self;
        if *used >= cap.limit / Decimal::ONE_HUNDRED * Decimal::from(limits::CAP_WARNING_PERCENT) && !used.is_zero() {
            return Some(format!("over 80% of {} is used; at the cap the bot stops answering", cap.name()));
        }
        (*used + *needed > cap.limit).then(|| no_room(cap, *used, *needed))
    }
}

fn no_room(cap: &Cap, used: Decimal, needed: Decimal) -> String {
    format!(
        "{} leaves no room for the next call: {} are used, and the call may need {}. \
         Events are kept until there is room again or the cap is raised",
        cap.name(),
        rounded(used),
        rounded(needed)
    )
}

/// Room under the caps for one call.
pub(crate) struct Reservation {
    /// What it counts as if the provider never says.
    pub estimate: Spent,
    /// What the response must be held to, when a cap is near.
    pub output_limit: Option<u64>,
    /// The most that the call can come to.
    held: Spent,
    input: u64,
    output: u64,
}

impl Reservation {
    /// What a finished attempt counts as. The estimate stands in for each meter that stayed unknown.
    pub fn settled(&self, facts: &ModelFacts, row: &UsageRow, written: u64) -> Spent {
        // A stream that was cut may have reported its output before most of it was written.
        let output = row.meters.output.filter(|_| row.status == Some(200) && row.outcome != Outcome::Failed);
        let estimated =
            Spent::at_most(facts, row.meters.input.unwrap_or(self.input), output.unwrap_or(self.output.max(written)));
        let exact =
            row.charges.iter().find(|charge| charge.basis == Basis::Marginal && charge.complete && output.is_some());
        match exact {
            Some(charge) => {
                Spent::of(facts, estimated.tokens, [(charge.currency.clone(), charge.known_amount())].into())
            }
            None => estimated,
        }
    }
}

/// The row of an attempt that has ended. Until it is stored, the attempt counts as its reservation.
pub(crate) struct Bill {
    pub row: UsageRow,
    /// Where the attempt is on record as open.
    pub key: String,
    pub reservation: u64,
    /// Frees the reservation if the bill is never stored.
    pub release: Undo,
}

/// Why a call may not be made.
pub(crate) enum Refusal {
    /// It holds the whole bot.
    Cap(Error),
    /// It holds a guest.
    Share(Error),
    /// Calls that are under way have reserved the room, most of which they will give back.
    Crowded,
}

/// The conversation that a call is made for, and what it has used if it is a guest's.
pub(crate) type Payer<'a> = (&'a ConversationId, &'a Outlay);

#[derive(Default)]
pub(crate) struct Budget {
    /// Of all guests together.
    pub guests: Outlay,
    /// Counts the reservations that have ended.
    pub releases: u64,
    /// Read from the ledger when first needed, and again each day. Without them, methods that need them give `None`.
    totals: Option<Totals>,
    /// By reservation, whose call it is and the most that it can come to.
    reserved: BTreeMap<u64, (ConversationId, Spent)>,
    /// A model that has refused a limit on its output as too large, and the largest to send it from now on.
    lowered: Option<(Maker, u64)>,
}

/// The most output that the caps leave room for, up to `most`.
fn room_for_output(facts: &ModelFacts, input: u64, most: u64, caps: &[Cap], spent: &(Spent, Spent)) -> u64 {
    let fits = |output| {
        let needed = Spent::at_most(facts, input, output);
        caps.iter().all(|cap| cap.used(spent) + cap.measure(&needed) <= cap.limit)
    };
    std::iter::successors(Some(most), |output| (*output > USUAL_OUTPUT).then(|| output * 7 / 8))
        .find(|output| fits(*output))
        .unwrap_or(0)
}

fn percent(cap: &Cap, percent: u32) -> Decimal {
    cap.limit / Decimal::ONE_HUNDRED * Decimal::from(percent)
}

impl Budget {
    pub fn new(guests: Outlay) -> Self {
        Self { guests, ..Self::default() }
    }

    fn with_reserved(&self, mut spent: (Spent, Spent), counts: impl Fn(&ConversationId) -> bool) -> (Spent, Spent) {
        for (_, reserved) in self.reserved.values().filter(|(conversation, _)| counts(conversation)) {
            spent.0.add(reserved);
            spent.1.add(reserved);
        }
        spent
    }

    /// A share is smaller than the worst case of some models' one call, so a guest is held once it is used up. The caps
    /// themselves are never passed.
    fn check_shares(
        &self,
        caps: &[Cap],
        shares: GuestSettings,
        (payer, own): Payer,
        date: NaiveDate,
    ) -> Result<(), Refusal> {
        let GuestSettings { share_percent, all_percent, .. } = shares;
        let used_up = |spent: &(Spent, Spent), share| caps.iter().find(|cap| cap.used(spent) >= percent(cap, share));
        if let Some(cap) = used_up(&own.spent(date), share_percent) {
            let why = format!("a guest has used their {share_percent}% of {}, and waits for more room", cap.name());
            return Err(Refusal::Share(Error::limit(why)));
        }
        let all = self.guests.spent(date);
        if let Some(cap) = used_up(&all, all_percent) {
            let why = format!("the guests have used their {all_percent}% of {}, and wait for more room", cap.name());
            return Err(Refusal::Share(Error::limit(why)));
        }
        let all = self.with_reserved(all, |conversation| !conversation.is_main());
        let own = self.with_reserved(own.spent(date), |conversation| conversation == payer);
        used_up(&all, all_percent).or(used_up(&own, share_percent)).map_or(Ok(()), |_| Err(Refusal::Crowded))
    }

    pub fn set_totals(&mut self, totals: Totals) {
        self.totals = Some(totals);
    }

    fn totals_for(&self, now: Millis, zone: Tz) -> Option<&Totals> {
        self.totals.as_ref().filter(|totals| totals.are_for(now, zone))
    }

    /// What a call would be given, or why it may not be made.
    pub fn offer(
        &self,
        settings: &Settings,
        facts: &ModelFacts,
        input: u64,
        (payer, outlay): Payer,
        now: Millis,
    ) -> Option<Result<Reservation, Refusal>> {
        if let Err(why) = settings.caps.refuse_unpriced(facts) {
            return Some(Err(Refusal::Cap(why)));
        }
        let (caps, usual) = (settings.caps.on(facts), facts.max_output.unwrap_or(USUAL_OUTPUT));
        let estimate = Spent::at_most(facts, input, usual);
        let (mut held, mut output_limit) = (usual, None);
        if !caps.is_empty() {
            let Totals { counted, date, .. } = self.totals_for(now, settings.zone)?;
            let too_low = |spent| caps.iter().find(|cap| cap.used(spent) + cap.measure(&estimate) > cap.limit);
            let own = self.with_reserved(counted.clone(), |conversation| conversation == payer);
            if let Some(cap) = too_low(&own) {
                return Some(Err(Refusal::Cap(Error::limit(no_room(cap, cap.used(&own), cap.measure(&estimate))))));
            }
            if !payer.is_main()
                && let Err(refusal) = self.check_shares(&caps, settings.guests, (payer, outlay), *date)
            {
                return Some(Err(refusal));
            }
            let spent = self.with_reserved(counted.clone(), |_| true);
            if too_low(&spent).is_some() {
                return Some(Err(Refusal::Crowded));
            }
            if facts.max_output.is_none() {
                let largest = facts.window.map_or(LARGEST_OUTPUT, |window| window.min(LARGEST_OUTPUT));
                let room = room_for_output(facts, input, largest * RESPONSES_OF_ROOM, &caps, &spent);
                output_limit = (room < largest * RESPONSES_OF_ROOM)
                    .then(|| (room / 2).clamp(USUAL_OUTPUT, self.largest_limit(&facts.maker)));
                held = output_limit.unwrap_or(largest);
            }
        }
        Some(Ok(Reservation { estimate, output_limit, held: Spent::at_most(facts, input, held), input, output: usual }))
    }

    pub fn reserve(&mut self, id: u64, payer: ConversationId, reservation: &Reservation) {
        self.reserved.insert(id, (payer, reservation.held.clone()));
    }

    pub fn release(&mut self, id: u64) {
        self.releases += u64::from(self.reserved.remove(&id).is_some());
    }

    /// Swaps a reservation for its row, which has been stored.
    pub fn settle(&mut self, id: u64, ts: Millis, tally: &Tally) {
        self.release(id);
        self.totals.take_if(|totals| !totals.are_for(ts, totals.zone));
        if let Some(totals) = &mut self.totals {
            totals.add(totals.date, tally);
        }
    }

    /// For each cap that is in force for the model. `input` is the size of its next request.
    pub fn standings(
        &self,
        settings: &Settings,
        facts: Option<&ModelFacts>,
        input: u64,
        now: Millis,
    ) -> Option<Vec<Standing>> {
        let caps = facts.map_or_else(|| settings.caps.in_force(), |facts| settings.caps.on(facts));
        if caps.is_empty() {
            return Some(Vec::new());
        }
        let next_call = facts.map_or_else(Spent::default, |facts| {
            let input = input.min(facts.hard_tokens().unwrap_or(u64::MAX));
            Spent::at_most(facts, input, facts.max_output.unwrap_or(USUAL_OUTPUT))
        });
        let totals = self.totals_for(now, settings.zone)?;
        let standing = |cap: Cap| Standing {
            used: cap.used(&totals.counted),
            estimated: cap.used(&totals.estimated),
            needed: cap.measure(&next_call),
            cap,
        };
        Some(caps.into_iter().map(standing).collect())
    }

    fn largest_limit(&self, maker: &Maker) -> u64 {
        self.lowered.as_ref().filter(|(known, _)| known == maker).map_or(LARGEST_LIMIT, |(_, limit)| *limit)
    }

    /// For a limit that the model refused.
    pub fn lower_limit(&mut self, maker: Maker, refused: u64) {
        self.lowered = Some((maker, (refused.next_power_of_two() / 2).max(USUAL_OUTPUT)));
    }

    pub fn has_limit_below(refused: u64) -> bool {
        refused > USUAL_OUTPUT
    }
}
