// What is known of a provider's model, each figure with its source.

import type { ComponentChildren } from "preact";
import type { Schemas } from "../../api/types";
import { money, number } from "../../lib/format";
import { Hint } from "../../ui/Hint";
import { useProviderText } from "./strings";

export type Figures = Schemas["Figures"];

/** Whether a cap on cost in this currency can count its calls. */
export function isPricedIn(currency: string, { capCurrencies }: Figures): boolean {
  return capCurrencies?.includes(currency) ?? true;
}

export function useFigureFacts(figures: Figures): [name: string, value: ComponentChildren][] {
  const m = useProviderText();
  const { window, maxOutput, images, price, reportsCharge, catalogue, cacheMinutes, ollamaWindowToSet } = figures;
  const sourced = (value: string, source: Schemas["FigureSource"]) => (
    <>
      {value}{" "}
      <small title={source === "catalogue" ? catalogue : undefined}>
        {source === "catalogue" ? m.fromCatalogue(catalogue.split(" ")[0] ?? "") : m.sources[source]}
      </small>
    </>
  );
  const rate = (amount?: string | null) => (price && amount ? money(Number(amount), price.currency) : "?");
  const notes = [
    reportsCharge && m.prices.reported,
    price?.whole === false && m.prices.incomplete,
    cacheMinutes && price?.cacheWrite && m.prices.cacheWrite(rate(price.cacheWrite)),
    price?.peakHours && m.prices.peakHours,
    price?.bandFrom && m.prices.bandFrom(number(price.bandFrom)),
    price?.changesOn && m.prices.changesOn(price.changesOn),
  ].filter((note) => typeof note === "string");
  return [
    [
      m.window,
      <>
        {window ? sourced(number(window.tokens), window.source) : m.unknown}
        {ollamaWindowToSet && (
          <div>
            <small>
              <Hint text={m.smallWindowHint(ollamaWindowToSet)} />
            </small>
          </div>
        )}
      </>,
    ],
    [m.maxTokens, maxOutput && sourced(number(maxOutput.tokens), maxOutput.source)],
    [m.images, sourced(images.taken ? m.on : m.off, images.source)],
    [m.cache, cacheMinutes && m.minutes(cacheMinutes)],
    [
      m.prices.title,
      <>
        {price && sourced(m.prices.summary(rate(price.input), rate(price.output)), price.source)}
        {!price && !reportsCharge && m.prices.none}
        {notes.map((note) => (
          <div key={note}>
            <small>{note}</small>
          </div>
        ))}
      </>,
    ],
  ];
}
