// The ledger's rows, and the requests behind them.

import { json, path } from "../api/http";
import type { Query, Schemas } from "../api/types";
import { money } from "../lib/format";

/** The host always sends these members. The schema calls them optional because old rows are read with defaults. */
export type UsageRow = Schemas["UsageRow"] &
  Required<
    Pick<Schemas["UsageRow"], "ts" | "elapsedMs" | "session" | "role" | "model" | "outcome" | "meters" | "charges">
  >;
export type Attempt = UsageRow & { id: number };
export type ModelRequest = Omit<Schemas["ModelRequest"], "attempt"> & { attempt?: UsageRow | null };

export const ledger = {
  attempts: async (bot: string, query: Query<"list_attempts">, signal?: AbortSignal) =>
    (await json<{ attempts: Attempt[] }>("GET", path`/bots/${bot}/usage/attempts`, { query, signal })).attempts,
  request: (bot: string, id: string, signal: AbortSignal) =>
    json<ModelRequest>("GET", path`/bots/${bot}/requests/${id}`, { signal }),
  round: (bot: string, conversation: string, round: string, signal: AbortSignal) =>
    json<ModelRequest>("GET", path`/bots/${bot}/rounds/${round}`, { query: { conversation }, signal }),
};

/** A fork's session is its role and its number. */
export function isFork({ session }: UsageRow): boolean {
  return /#\d+$/.test(session);
}

export function roleOf({ label, role }: UsageRow): string {
  return label || role;
}

/** What it cost in each currency, or nothing if that is unknown. A charge with unknown meters is a lower bound. */
export function costOf({ charges }: UsageRow, basis: Schemas["Basis"] = "marginal"): string {
  const worded = ({ cachedInput, uncachedInput, output, other, currency, complete }: UsageRow["charges"][number]) => {
    const amount = [cachedInput, uncachedInput, output, other].reduce((sum, part) => sum + Number(part), 0);
    if (complete) return money(amount, currency);
    return amount > 0 ? `≥ ${money(amount, currency)}` : [];
  };
  return charges
    .filter((charge) => charge.basis === basis)
    .flatMap(worded)
    .join(" + ");
}

/** What it counts toward the caps on cost, if the provider did not report enough to price it. */
export function estimateOf({ counted, charges, status, outcome }: UsageRow): string {
  const isWhole = status === 200 && outcome !== "failed";
  if (isWhole && charges.some(({ basis, complete }) => basis === "marginal" && complete)) return "";
  const amounts = Object.entries(counted.cost).filter(([, amount]) => Number(amount) > 0);
  return amounts.map(([currency, amount]) => money(Number(amount), currency)).join(" + ");
}
