//! A model's price, limits and image support, and where each comes from.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, Utc};
use insula_core::Price;
use insula_core::usage::{Basis, cap_currencies, price_for};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use crate::catalogue::{self, Listing};
use crate::config::ProviderConfig;
use crate::detected::Detected;
use crate::kind::Kind;
use crate::limits::{CACHE_MINUTES, LONG_CACHE_MINUTES};
use crate::presets::Switches;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FigureSource {
    Settings,
    Server,
    Catalogue,
    /// What Insula assumes of this preset or kind.
    Default,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct TokenFigure {
    pub tokens: u64,
    pub source: FigureSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct ImageFigure {
    pub taken: bool,
    pub source: FigureSource,
}

/// The rates for a million tokens, at present, in the lowest band and the standard tier.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriceFigure {
    pub currency: String,
    #[schema(value_type = Option<String>)]
    pub input: Option<Decimal>,
    #[schema(value_type = Option<String>)]
    pub cached_input: Option<Decimal>,
    #[schema(value_type = Option<String>)]
    pub cache_write: Option<Decimal>,
    #[schema(value_type = Option<String>)]
    pub output: Option<Decimal>,
    /// It has rates for input and output, in every band and tier. Caps take any other price as unknown.
    pub whole: bool,
    /// The size of input from which other rates apply.
    pub band_from: Option<u64>,
    /// The rates depend on the time of day.
    pub peak_hours: bool,
    /// The day from which the catalogue has other rates.
    pub changes_on: Option<NaiveDate>,
    pub source: FigureSource,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub window: Option<TokenFigure>,
    /// The window to start Ollama with, while it serves a smaller one than it should.
    pub ollama_window_to_set: Option<u64>,
    pub max_output: Option<TokenFigure>,
    pub images: ImageFigure,
    pub price: Option<PriceFigure>,
    /// Somebody may bill its calls, so the default cap applies.
    pub billed: bool,
    /// Its answers say what they cost, and that counts in place of the price.
    pub reports_charge: bool,
    /// The currencies in which a cap on cost can count its calls. Null if they are free, so that any will do.
    pub cap_currencies: Option<BTreeSet<String>>,
    /// How long its cache lasts, where the settings can choose.
    pub cache_minutes: Option<u32>,
    /// The catalogue's date and sources.
    pub catalogue: &'static str,
}

/// All that is known of one provider's model. The operator's word comes first, and the catalogue's last.
pub struct Known<'a> {
    pub config: &'a ProviderConfig,
    pub switches: &'a Switches,
    pub listing: &'a Listing,
    pub detected: Detected,
}

impl Known<'_> {
    pub fn figures(&self, now: DateTime<Utc>) -> Figures {
        let prices: Vec<_> = self.prices(now).collect();
        let cache_minutes = if self.config.has_long_cache() { LONG_CACHE_MINUTES } else { CACHE_MINUTES };
        Figures {
            window: self.window(),
            ollama_window_to_set: self.ollama_window_to_set(),
            max_output: tokens(self.config.max_tokens, FigureSource::Settings).or(self.own_output_limit()),
            images: self.images(),
            price: self.price(now),
            billed: self.is_billed(),
            reports_charge: self.reports_charge(),
            cap_currencies: cap_currencies(&prices, self.config.model_name(), self.reports_charge()),
            cache_minutes: self.config.marks_cache().then_some(cache_minutes),
            catalogue: catalogue::EDITION,
        }
    }

    pub fn window(&self) -> Option<TokenFigure> {
        let given = [
            tokens(self.config.context_window, FigureSource::Settings),
            tokens(self.detected.window, FigureSource::Server),
        ];
        let smallest = given.into_iter().flatten().min_by_key(|window| window.tokens);
        smallest.or(tokens(self.listing.window, FigureSource::Catalogue))
    }

    pub fn ollama_window_to_set(&self) -> Option<u64> {
        self.detected.ollama?.window_to_set(self.detected.window?, self.config.context_window)
    }

    /// The most that the model can write in one response.
    pub fn own_output_limit(&self) -> Option<TokenFigure> {
        tokens(self.detected.max_output, FigureSource::Server)
            .or(tokens(self.listing.max_output, FigureSource::Catalogue))
    }

    pub fn images(&self) -> ImageFigure {
        let (taken, source) = match (self.config.multimodal, self.detected.images, self.listing.images) {
            _ if self.config.kind == Kind::Offline => (false, FigureSource::Default),
            (Some(taken), ..) => (taken, FigureSource::Settings),
            (_, Some(taken), _) => (taken, FigureSource::Server),
            (.., Some(taken)) => (taken, FigureSource::Catalogue),
            _ => (self.switches.multimodal, FigureSource::Default),
        };
        ImageFigure { taken, source }
    }

    pub fn is_billed(&self) -> bool {
        !matches!(self.config.kind, Kind::Offline | Kind::Llamacpp)
    }

    /// The charge is in USD, and would slip past the caps of an operator who counts in another currency.
    pub fn reports_charge(&self) -> bool {
        self.switches.reports_charge && self.own_price().is_none_or(|price| price.currency == "USD")
    }

    /// The last that matches applies, so the operator's come last.
    pub fn prices(&self, now: DateTime<Utc>) -> impl Iterator<Item = Price> {
        self.given_price(now).into_iter().chain(self.config.prices.iter().cloned())
    }

    fn own_price(&self) -> Option<&Price> {
        price_for(&self.config.prices, self.config.model_name(), Basis::Marginal)
    }

    fn given_price(&self, now: DateTime<Utc>) -> Option<Price> {
        if self.config.kind != Kind::Offline {
            return self.listing.price_at(now).cloned();
        }
        let nothing = Some(Decimal::ZERO);
        Some(Price { currency: "USD".into(), input: nothing, output: nothing, ..Price::default() })
    }

    fn price(&self, now: DateTime<Utc>) -> Option<PriceFigure> {
        let (price, source) = match self.own_price() {
            Some(price) => (price.clone(), FigureSource::Settings),
            None if self.config.kind == Kind::Offline => (self.given_price(now)?, FigureSource::Default),
            None => (self.given_price(now)?, FigureSource::Catalogue),
        };
        let is_listed = source == FigureSource::Catalogue;
        Some(PriceFigure {
            input: price.input_rate(),
            cached_input: price.cached_input,
            cache_write: price.cache_write,
            output: price.output,
            whole: price.is_whole(),
            band_from: price.bands.iter().filter_map(|band| band.from_input).min(),
            peak_hours: is_listed && self.listing.has_peak_hours(),
            changes_on: self.listing.next_change(now).filter(|_| is_listed),
            currency: price.currency,
            source,
        })
    }
}

fn tokens(tokens: Option<u64>, source: FigureSource) -> Option<TokenFigure> {
    tokens.map(|tokens| TokenFigure { tokens, source })
}
