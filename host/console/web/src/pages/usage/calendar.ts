// The report's days and buckets are wall-clock times in the bot's zone. They are handled as if in UTC, which has no gaps.

import type { Schemas } from "../../api/types";

type Bucket = Schemas["Bucket"];

const DAY_MS = 86_400_000;
/** A chart cannot show more bars than this, so beyond it the quiet buckets are left out. */
const MOST_BUCKETS = 400;
const KEY_LENGTHS: Record<Bucket, number> = { minute: 16, hour: 13, day: 10, week: 10, month: 7, auto: 10 };

export function today(timeZone: string): string {
  const format = new Intl.DateTimeFormat("en", { timeZone, year: "numeric", month: "2-digit", day: "2-digit" });
  const part = (name: string) => format.formatToParts().find(({ type }) => type === name)?.value;
  return ["year", "month", "day"].map(part).join("-");
}

export function daysBefore(day: string, days: number): string {
  return new Date(Date.parse(day) - days * DAY_MS).toISOString().slice(0, 10);
}

function startOf(key: string): Date {
  return new Date(key + "0000-01-01T00:00Z".slice(key.length));
}

/** The key of every bucket from one day through another, or nothing if there are too many. */
export function bucketKeys(bucket: Bucket, from: string, to: string): string[] | undefined {
  const at = startOf(from);
  if (bucket === "week") at.setUTCDate(at.getUTCDate() - ((at.getUTCDay() + 6) % 7));
  if (bucket === "month") at.setUTCDate(1);
  const keys = [];
  while (at.getTime() < Date.parse(to) + DAY_MS) {
    if (keys.push(at.toISOString().slice(0, KEY_LENGTHS[bucket])) > MOST_BUCKETS) return undefined;
    if (bucket === "month") at.setUTCMonth(at.getUTCMonth() + 1);
    else at.setUTCHours(at.getUTCHours() + (bucket === "hour" ? 1 : bucket === "week" ? 7 * 24 : 24));
  }
  return keys;
}

/** Words a bucket's key: briefly for an axis, and in full. */
export function bucketNamer(bucket: Bucket, locale: string): (key: string) => { short: string; full: string } {
  const day = { month: "short", day: "numeric" } as const;
  const hour = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const month = { year: "numeric", month: "short" } as const;
  const format = (options: Intl.DateTimeFormatOptions) =>
    new Intl.DateTimeFormat(locale, { ...options, timeZone: "UTC" });
  const short = format(bucket === "hour" ? hour : bucket === "month" ? month : day);
  const full = format(
    bucket === "hour" ? { ...day, ...hour } : bucket === "month" ? month : { ...day, year: "numeric" },
  );
  return (key) => ({ short: short.format(startOf(key)), full: full.format(startOf(key)) });
}
