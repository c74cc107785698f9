use async_trait::async_trait;
use rust_decimal::Decimal;

use super::handle::{MountHandle, patiently};
use crate::mounts::allowance::Cost;
use crate::ports::{HostModel, Write};
use crate::state::admission;
use crate::state::bot_state::{BotState, Plan};
use crate::subsystems::journal::Manner;
use crate::types::usage::{Charge, Meters, UsageRow, is_currency};
use crate::types::{CallId, Error, ModelFacts, Result, limits};
use crate::work::cognition;
use crate::work::cognition::Brief;

/// The most that a World may say one call used or cost. It keeps every sum within range.
const MAX_REPORTED: u64 = 1_000_000_000_000;

#[async_trait]
impl HostModel for MountHandle {
    fn model_facts(&self) -> Option<ModelFacts> {
        self.read(|bot| bot.commons.models.facts()).ok()?
    }

    fn recent_failures(&self, within_ms: u64) -> usize {
        self.hub().map_or(0, |link| link.read(|bot| bot.commons.health.failures_within(within_ms, link.now().wall)))
    }

    async fn report_usage(
        &self,
        model: String,
        label: Option<String>,
        meters: Meters,
        cost: Option<(String, String)>,
    ) -> Result<()> {
        let (link, terms) = (self.link()?, self.terms.clone());
        let role = format!("worlds.{}", terms.id);
        let label = label.unwrap_or_else(|| role.clone());
        limits::fits("a model's name and label", model.len() + label.len(), limits::NAME_BYTES)?;
        let Meters { input, cached_input, uncached_input, cache_write, output, reasoning } = meters;
        if [input, cached_input, uncached_input, cache_write, output, reasoning].into_iter().max().flatten()
            > Some(MAX_REPORTED)
        {
            return Err(Error::limit(format!("a token count cannot be over {MAX_REPORTED}")));
        }
        let charge = cost.map(|(currency, amount)| {
            let other = Decimal::from_str_exact(&amount)
                .ok()
                .filter(|amount| (Decimal::ZERO..=MAX_REPORTED.into()).contains(amount));
            match other.filter(|_| is_currency(&currency)) {
                Some(other) => Ok(Charge { currency, complete: true, other, ..Charge::default() }),
                None => Err(Error::invalid("a cost needs a currency such as USD and an amount such as 0.0125")),
            }
        });
        let row = UsageRow {
            ts: link.now().wall,
            run: link.run.to_string(),
            conversation: link.id().clone(),
            session: role.clone(),
            world: Some(terms.id.to_string()),
            charges: charge.transpose()?.into_iter().collect(),
            role,
            label,
            model,
            meters,
            ..UsageRow::default()
        };
        let plan = move |bot: &mut BotState| {
            admission::pay(bot, &terms, Cost { events: 1, bytes: 0, is_for_guests: !row.conversation.is_main() })?;
            Ok(Plan::new(vec![Write::Usage(row.into())], |_, _| ()))
        };
        self.remote()?.store(Manner::Once, plan).await
    }

    async fn think(
        &self,
        brief: &str,
        tools: &[String],
        rounds: Option<u32>,
        within: Option<CallId>,
    ) -> Result<String> {
        let ((link, within), terms) = (self.within(within)?, &self.terms);
        if !self.grants()?.cognition {
            return Err(terms.deny("asking the Persona to think needs the `cognition` grant"));
        }
        if brief.trim().is_empty() {
            return Err(Error::invalid("the brief is empty"));
        }
        limits::fits("the brief", brief.len(), limits::EVENT_TEXT_BYTES)?;
        let description = link.read(|bot| bot.roster().seat(terms).map(|seat| seat.description().clone()))?;
        if let Some(foreign) = tools.iter().find(|name| !description.tools.iter().any(|own| own.schema.name == **name))
        {
            return Err(Error::invalid(format!("{foreign:?} is not one of this World's tools")));
        }
        let tools = tools.iter().map(|name| format!("{}{name}", terms.spec.tool_prefix)).collect();
        let chain = within.as_ref().map_or_else(|| vec![terms.id.clone()], |call| call.chain().to_vec());
        patiently(within, cognition::think(&link, terms, Brief { text: brief.trim().into(), tools, rounds, chain }))
            .await
    }
}
