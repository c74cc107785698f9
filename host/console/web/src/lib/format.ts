// Figures in the chosen language. A component that shows them also uses some strings, so it is drawn again on a change.

import { t } from "../i18n";

const formats = new Map<string, Intl.NumberFormat>();

export function number(value: number, options: Intl.NumberFormatOptions = {}): string {
  const { locale } = t();
  const key = locale + JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat(locale, options);
  formats.set(key, format);
  return format.format(value);
}

/** 12.3K */
export function compact(value: number): string {
  return number(value, { notation: "compact", maximumFractionDigits: 1 });
}

export function percent(fraction: number): string {
  return number(fraction, { style: "percent" });
}

/** Small sums keep their digits. A currency may be any word, such as "credits". */
export function money(amount: number, currency: string): string {
  const digits = {
    minimumFractionDigits: 2,
    maximumFractionDigits: Math.abs(amount) < 0.01 ? 6 : Math.abs(amount) < 1 ? 4 : 2,
  };
  return /^[A-Z]{3}$/.test(currency)
    ? number(amount, {
        style: "currency",
        currency,
        currencyDisplay: currency === "USD" ? "narrowSymbol" : "symbol",
        ...digits,
      })
    : `${number(amount, digits)} ${currency}`;
}

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), BYTE_UNITS.length - 1);
  return `${number(count / 1024 ** power, { maximumFractionDigits: 1 })} ${BYTE_UNITS[power] ?? ""}`;
}

const TIME_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
] as const;

/** In the largest unit that fits. */
export function duration(ms: number): string {
  const [unit, size] = TIME_UNITS.find(([, each]) => ms >= each) ?? ["millisecond", 1];
  return number(ms / size, { style: "unit", unit, maximumFractionDigits: size === 1 ? 0 : 1 });
}
