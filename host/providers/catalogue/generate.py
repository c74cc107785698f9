#!/usr/bin/env python3
"""Rewrites the tables beside this file from the installed genai-prices and LiteLLM. README.md says how to run it."""

import json
from datetime import UTC, datetime, time, timedelta
from importlib.metadata import distribution, version
from pathlib import Path

from genai_prices.data import providers
from genai_prices.types import ClauseAnd, ClauseOr, ClauseRegex, StartDateConstraint, TieredPrices, TimeOfDateConstraint

HERE = Path(__file__).parent
TODAY = datetime.now(UTC).date()

# genai-prices' id for each vendor, and LiteLLM's. src/catalogue.rs has their addresses.
VENDORS = {
    "anthropic": "anthropic",
    "cerebras": "cerebras",
    "deepseek": "deepseek",
    "fireworks": "fireworks_ai",
    "google": "gemini",
    "groq": "groq",
    "mistral": "mistral",
    "moonshotai": "moonshot",
    "openai": "openai",
    "openrouter": "openrouter",
    "together": "together_ai",
    "x-ai": "xai",
}
RATES = {
    "cached_input": "cache_read_mtok",
    "uncached_input": "input_mtok",
    "cache_write": "cache_write_mtok",
    "output": "output_mtok",
}


def rates(price, input_tokens):
    found = {}
    for ours, theirs in RATES.items():
        rate = getattr(price, theirs)
        if isinstance(rate, TieredPrices):
            rate = [rate.base, *(tier.price for tier in rate.tiers if input_tokens > tier.start)][-1]
        if rate is not None:
            found[ours] = format(round(rate, 9).normalize(), "f")
    return found


def with_bands(price):
    tiered = [rate for key in RATES.values() if isinstance(rate := getattr(price, key), TieredPrices)]
    starts = sorted({tier.start + 1 for rate in tiered for tier in rate.tiers})
    bands = [{"from_input": start, **rates(price, start)} for start in starts]
    return rates(price, 0) | ({"bands": bands} if bands else {})


def price_at(model, instant):
    """None unless both input and output have a rate."""
    standard = with_bands(model.get_prices(instant))
    if not {"uncached_input", "output"} <= standard.keys():
        return None
    names = sorted({variant.when.get("service_tier") for variant in model.price_variants or ()} - {None})
    tiers = {name: with_bands(model.get_prices(instant, {"service_tier": name})) for name in names}
    tiers = {name: tier for name, tier in tiers.items() if tier != standard}
    return {"currency": "USD", **standard} | ({"tiers": tiers} if tiers else {})


def periods(model):
    """The prices from today on. Of those that hold at an instant, the last applies."""
    conditional = [*(model.prices if isinstance(model.prices, list) else ()), *(model.price_variants or ())]
    constraints = [price.constraint for price in conditional]
    days = {rule.start_date for rule in constraints if isinstance(rule, StartDateConstraint)}
    peaks = [rule for rule in constraints if isinstance(rule, TimeOfDateConstraint)]
    found = []
    for day in [TODAY, *sorted(day for day in days if day > TODAY)]:
        start = {"from": day.isoformat()} if day > TODAY else {}
        minutes = (datetime.combine(day, time(), UTC) + timedelta(minutes=minute) for minute in range(24 * 60))
        off_peak = next(minute for minute in minutes if not any(peak.active(minute) for peak in peaks))
        found.append(start | {"price": price_at(model, off_peak)})
        for peak in peaks:
            ends = [datetime.combine(day, end).astimezone(UTC) for end in (peak.start_time, peak.end_time)]
            if (price := price_at(model, ends[0])) != price_at(model, off_peak):
                found.append(start | {"hours": [f"{end:%H:%M:%S}" for end in ends], "price": price})
    return found if all(period["price"] for period in found) else []


def spelled_out(rule):
    if isinstance(rule, ClauseOr | ClauseAnd):
        return [name for part in next(iter(vars(rule).values())) for name in spelled_out(part)]
    return [] if isinstance(rule, ClauseRegex) else list(vars(rule).values())


def table(vendor, abilities):
    """Patterns are resolved here to exact names, so that a model newer than the table never gets a namesake's price."""
    names = {name.lower() for model in vendor.models for name in [model.id, *spelled_out(model.match)]}
    names = {name for name in names if name[-1].isalnum()}
    rows = {}
    for name in sorted(names | abilities.keys()):
        model = vendor.find_model(name)
        able = abilities.get(name) or (abilities.get(model.id.lower(), {}) if model else {})
        prices = periods(model) if model else []
        if not prices and not able:
            continue
        row = {
            "window": able.get("max_input_tokens") or (model and model.context_window) or None,
            "max_output": able.get("max_output_tokens") or None,
            "images": able.get("supports_vision"),
            "periods": prices,
        }
        rows.setdefault(json.dumps({key: value for key, value in row.items() if value is not None}), []).append(name)
    lines = (json.dumps({"names": names, **json.loads(row)}, separators=(",", ":")) for row, names in rows.items())
    return "".join(f"{line}\n" for line in lines)


def main():
    litellm = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    listed = json.loads(litellm.read_text())
    for vendor in providers:
        if theirs := VENDORS.get(vendor.id):
            abilities = {
                name.removeprefix(f"{theirs}/").lower(): entry
                for name, entry in listed.items()
                if entry.get("litellm_provider") == theirs and entry.get("mode") in ("chat", "responses")
            }
            (HERE / f"{vendor.id}.jsonl").write_text(table(vendor, abilities))
    sources = ", ".join(f"{name} {version(name)}" for name in ("genai-prices", "litellm"))
    (HERE / "edition.txt").write_text(f"{TODAY} ({sources})\n")


if __name__ == "__main__":
    main()
