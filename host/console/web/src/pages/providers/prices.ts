// Prices, between the file's form and the text of the fields.

import type { Price, Rates } from "./api";
import { useProviderText } from "./strings";

export interface RatesDraft {
  /** A band's threshold, or a tier's name. */
  when: string;
  input: string;
  cached: string;
  write: string;
  output: string;
  bands: RatesDraft[];
}

export interface PriceDraft extends RatesDraft {
  currency: string;
  basis: string;
  models: string;
  tiers: RatesDraft[];
}

export function ratesDraft(rates: Rates, when = ""): RatesDraft {
  return {
    when,
    input: String(rates.input ?? rates.uncached_input ?? ""),
    cached: String(rates.cached_input ?? ""),
    write: String(rates.cache_write ?? ""),
    output: String(rates.output ?? ""),
    bands: (rates.bands ?? []).map((band) => ratesDraft(band, String(band.from_input ?? ""))),
  };
}

export function priceDraft(price: Price): PriceDraft {
  return {
    ...ratesDraft(price),
    currency: price.currency,
    basis: price.basis ?? "marginal",
    models: (price.models ?? []).join(", "),
    tiers: Object.entries(price.tiers ?? {}).map(([name, rates]) => ratesDraft(rates, name)),
  };
}

export function optionalNumber(text: string): number | undefined {
  return text === "" ? undefined : Number(text);
}

function toRates({ input, cached, write, output, bands }: RatesDraft): Rates {
  const split = {
    uncached_input: optionalNumber(input),
    cached_input: optionalNumber(cached),
    cache_write: optionalNumber(write),
  };
  return {
    ...(cached || write ? split : { input: optionalNumber(input) }),
    output: optionalNumber(output),
    bands: bands.map((band) => ({ ...toRates(band), from_input: Number(band.when) })),
  };
}

export function toPrice(draft: PriceDraft): Price {
  const tiers = Object.fromEntries(draft.tiers.map((tier) => [tier.when.trim(), toRates(tier)]));
  if (Object.keys(tiers).length < draft.tiers.length) throw new Error(useProviderText.now().prices.sameTier);
  return {
    ...toRates(draft),
    currency: draft.currency.trim(),
    basis: draft.basis,
    models: draft.models.split(/[\s,]+/).filter(Boolean),
    tiers,
  };
}
