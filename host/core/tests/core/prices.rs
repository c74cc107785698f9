//! What one attempt costs.

use insula_core::usage::{Basis, charges};
use rust_decimal::Decimal;

use crate::support::*;

fn rates(cached: &str, uncached: &str, output: &str) -> Price {
    let [cached_input, uncached_input, output] = [cached, uncached, output].map(|rate| Some(decimal(rate)));
    Price { cached_input, uncached_input, output, ..Price::default() }
}

/// Doubles from 200,000 tokens of input.
fn banded() -> Price {
    let band = Price { from_input: Some(200_000), ..rates("1", "4", "12") };
    Price { currency: "USD".into(), bands: vec![band], ..rates("0.5", "2", "6") }
}

fn split(cached: u64, uncached: u64, output: u64) -> Meters {
    Meters { cached_input: Some(cached), uncached_input: Some(uncached), ..meters(cached + uncached, output) }
}

/// The known part, and whether that is all.
fn cost(price: Price, used: Meters, tier: Option<&str>) -> (Decimal, bool) {
    assert_eq!(price.check(), Ok(()));
    let charge = charges(&[price], "first", &used, tier).remove(0);
    (charge.known_amount(), charge.complete)
}

#[test]
fn a_band_reprices_the_whole_request_from_its_first_token() {
    assert_eq!(cost(banded(), split(150_000, 50_000, 1000), None), (decimal("0.362"), true));
    assert_eq!(cost(banded(), split(150_000, 49_999, 1000), None), (decimal("0.180998"), true));
}

#[test]
fn an_unknown_quantity_keeps_the_known_part_and_matters_only_at_a_rate_above_zero() {
    let unsplit = Meters { input: Some(200_000), output: Some(1000), ..Meters::default() };
    let free_input = Price { currency: "USD".into(), ..rates("0", "0", "6") };

    assert_eq!(cost(banded(), unsplit, None), (decimal("0.012"), false));
    assert_eq!(cost(free_input, unsplit, None), (decimal("0.006"), true));
    assert_eq!(cost(banded(), Meters::default(), None), (Decimal::ZERO, false));
}

#[test]
fn the_tier_that_the_provider_reported_sets_the_rates() {
    let price = Price { tiers: [("flex".to_owned(), rates("0", "1", "3"))].into(), ..banded() };

    assert_eq!(cost(price.clone(), meters(1000, 1000), Some("flex")), (decimal("0.004"), true));
    assert_eq!(cost(price, meters(1000, 1000), Some("default")), (decimal("0.008"), true));
}

#[test]
fn tokens_written_to_the_cache_are_charged_once() {
    let price = Price { currency: "USD".into(), cache_write: Some(decimal("2.5")), ..rates("0.5", "2", "6") };
    let used = Meters { cache_write: Some(400), ..meters(1000, 0) };

    assert_eq!(cost(price, used, None), (decimal("0.0022"), true));
}

#[test]
fn the_last_matching_price_of_each_basis_wins() {
    let naming = |model: &str, rate: &str| Price { models: vec![model.into()], ..flat_price(rate) };
    let listed = Price { basis: Basis::Equivalent, ..naming("*", "9") };
    let book = [naming("first", "1"), listed, naming("*", "2"), naming("first-mini", "3")];
    let amounts = |model: &str| -> Vec<(Basis, Decimal)> {
        let all = charges(&book, model, &meters(1_000_000, 0), None);
        all.iter().map(|charge| (charge.basis, charge.known_amount())).collect()
    };

    assert_eq!(amounts("first"), [(Basis::Marginal, decimal("2")), (Basis::Equivalent, decimal("9"))]);
    assert_eq!(amounts("first-mini")[0], (Basis::Marginal, decimal("3")));
    assert!(charges(&book[..1], "other", &meters(1, 1), None).is_empty());
}

#[test]
fn cached_input_without_a_rate_costs_as_much_as_other_input() {
    let price = Price { currency: "USD".into(), cached_input: None, ..rates("0", "2", "6") };
    let writing = Price { cache_write: Some(decimal("3")), ..price.clone() };
    let unsplit = Meters { input: Some(1000), output: Some(0), ..Meters::default() };

    assert!(price.is_whole());
    assert_eq!(cost(price.clone(), split(900, 100, 0), None), (decimal("0.002"), true));
    assert_eq!(cost(price, unsplit, None), (decimal("0.002"), true));
    assert_eq!(cost(writing, Meters { cache_write: Some(100), ..split(900, 100, 0) }, None), (decimal("0.0021"), true));
}

#[test]
fn a_missing_rate_for_input_or_output_leaves_the_amount_unknown() {
    let no_output = Price { output: None, ..rates("1", "2", "0") };
    let no_input = Price { uncached_input: None, ..rates("1", "0", "6") };
    for (rates, known) in [(no_output, "0.003"), (no_input, "0.007")] {
        let plain = Price { currency: "USD".into(), ..rates.clone() };
        let in_band = Price { bands: vec![Price { from_input: Some(10), ..rates.clone() }], ..banded() };
        let in_tier = Price { tiers: [("flex".to_owned(), rates)].into(), ..banded() };
        for price in [plain, in_band, in_tier] {
            assert!(!price.is_whole());
            assert_eq!(cost(price, split(1000, 1000, 1000), Some("flex")), (decimal(known), false));
        }
    }
    assert!(banded().is_whole());
}
