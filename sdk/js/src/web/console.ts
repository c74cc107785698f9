import type { LogLevel } from "../contract/generated.js";

/** A `console` that writes to the host's log. */
export function createConsole(write: (level: LogLevel, values: unknown[]) => void) {
  const at =
    (level: LogLevel) =>
    (...values: unknown[]) =>
      write(level, values);
  const counts = new Map<string, number>();
  const starts = new Map<string, number>();
  const timeLog = (label = "default") =>
    write("info", [`${label}: ${(performance.now() - (starts.get(label) ?? NaN)).toFixed(3)} ms`]);
  return {
    trace: at("trace"),
    debug: at("debug"),
    log: at("info"),
    info: at("info"),
    dir: at("info"),
    table: at("info"),
    group: at("info"),
    groupCollapsed: at("info"),
    groupEnd: () => {},
    warn: at("warn"),
    error: at("error"),
    assert: (holds: unknown, ...values: unknown[]) => void (holds || write("error", ["Assertion failed", ...values])),
    count(label = "default") {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      write("info", [`${label}: ${counts.get(label)}`]);
    },
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void starts.set(label, performance.now()),
    timeLog,
    timeEnd: (label = "default") => void (timeLog(label), starts.delete(label)),
  };
}
