// From the choices in the address to the report, and from the report to what its charts draw.

import { json, path } from "../../api/http";
import type { Query, Schemas } from "../../api/types";
import { money, percent } from "../../lib/format";
import { bucketKeys, daysBefore, today } from "./calendar";

export type Report = Schemas["UsageAggregate"];
export type Sums = Schemas["UsageAccum"];

/** In days, today included. */
const RANGES = { today: 1, week: 7, month: 30, quarter: 90, year: 365 };
export const GROUPINGS = { role: "byRole", model: "byModel", world: "byWorld" } as const;
export type Grouping = keyof typeof GROUPINGS;

/** More colours than this cannot be told apart, so the smallest groups share the last. */
const MOST_SERIES = 6;

export interface Period {
  range: keyof typeof RANGES | "custom";
  from: string;
  to: string;
}

export function choice<T extends object>(choices: T, given: string | null, usual: keyof T): keyof T {
  return given && Object.hasOwn(choices, given) ? (given as keyof T) : usual;
}

export function periodOf(query: URLSearchParams, timeZone: string): Period {
  const [from, to, now] = [query.get("from"), query.get("to"), today(timeZone)];
  if (from) return { range: "custom", from, to: to || now };
  const range = choice(RANGES, query.get("range"), "week");
  return { range, from: daysBefore(now, RANGES[range] - 1), to: now };
}

export function readReport(bot: string, query: Query<"get_usage">, signal: AbortSignal): Promise<Report> {
  return json("GET", path`/bots/${bot}/usage`, { query, signal });
}

export const tokensOf = (sums: Sums) => sums.promptTokens + sums.completionTokens;

export function costIn({ currency }: Report, sums: Sums): string {
  return sums.pricedCalls === 0 && sums.cost === 0 ? "–" : money(sums.cost, currency);
}

export function rate({ cacheHitRate }: Schemas["UsageGroupStat"]): string {
  return typeof cacheHitRate === "number" ? percent(cacheHitRate) : "–";
}

/** A set of groups that is drawn in one colour. */
export interface Band {
  groups: Schemas["UsageGroupStat"][];
  /** For each bucket, the sums of those of its groups that had calls. */
  buckets: Sums[][];
}

export function bands(report: Report, grouping: Grouping): { keys: string[]; bands: Band[] } {
  const field = GROUPINGS[grouping];
  const points = new Map(report.series.map((point) => [point.bucket, point[field]]));
  const keys = (report.from && report.to && bucketKeys(report.bucket, report.from, report.to)) || [...points.keys()];
  const ranked = report[field].toSorted((a, b) => b.cost - a.cost || tokensOf(b) - tokensOf(a));
  const alone = ranked.length > MOST_SERIES ? MOST_SERIES - 1 : MOST_SERIES;
  const sets = [...ranked.slice(0, alone).map((group) => [group]), ranked.slice(alone)];
  // A plugin names its models, so a key may be "constructor".
  const sumsIn = (bucket: string, key: string) =>
    Object.entries(points.get(bucket) ?? {}).find(([own]) => own === key)?.[1];
  return {
    keys,
    bands: sets
      .filter((groups) => groups.length > 0)
      .map((groups) => ({
        groups,
        buckets: keys.map((bucket) => groups.flatMap(({ key }) => sumsIn(bucket, key) ?? [])),
      })),
  };
}

export function total(all: Sums[], measure: (sums: Sums) => number): number {
  return all.reduce((sum, sums) => sum + measure(sums), 0);
}

/** Of the input whose fate is known. Null if there is none. */
export function hitRate(all: Sums[]): number | null {
  const known = total(all, (sums) => sums.cacheHitTokens + sums.cacheMissTokens);
  return known > 0 ? total(all, (sums) => sums.cacheHitTokens) / known : null;
}
