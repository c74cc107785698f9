// Figures, their goals, and the statistics behind them.

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** By nearest rank. */
export function p95(values) {
  return values.toSorted((a, b) => a - b)[Math.ceil(0.95 * values.length) - 1];
}

/** Does `work` that many times, one after another, and gives the results. */
export async function repeat(times, work) {
  const results = [];
  while (results.length < times) results.push(await work(results.length));
  return results;
}

/** A figure with no baseline. Its goal, if it has one, is to be at most `limit`. */
export function plain(work, ours, unit, limit) {
  return { work, ours, unit, ...(limit !== undefined && { goal: { limit }, met: ours <= limit }) };
}

/** A figure that should be `gain` times as good as the baseline's. Either of those may be missing. */
export function versus(work, ours, unit, baseline, gain) {
  if (baseline === undefined) return plain(work, ours, unit);
  const ratio = { gain: unit === "/s" ? ours / baseline : baseline / ours };
  return { work, ours, unit, baseline, ratio, ...(gain && { goal: { gain }, met: ratio.gain >= gain }) };
}

/** A figure that should be at most `cost` times the baseline. */
export function within(work, ours, unit, baseline, cost) {
  const ratio = { cost: ours / baseline };
  return { work, ours, unit, baseline, ratio, ...(cost && { goal: { cost }, met: ratio.cost <= cost }) };
}
