import { setImmediate } from "node:timers/promises";
import type { Imports, LocalTime, ZonedTime } from "../contract/generated.js";
import { PluginError } from "../errors.js";

const DAY_MS = 86_400_000;
/** Turns of Node's event loop without a call to the host, after which the plugin counts as waiting. */
const QUIET_TURNS = 3;
const MOST_TURNS = 10_000;

const asUtc = ({ year, month, day, hour, minute, second }: LocalTime) =>
  Date.UTC(year, month - 1, day, hour, minute, second);

/** Time that passes only when a test says so. */
export class FakeClock {
  /** Rises whenever the plugin does something. */
  activity = 0;
  /** The soonest first. */
  readonly #alarms: { at: number; ring: () => void }[] = [];

  constructor(
    public now: number,
    readonly timeZone: string,
  ) {}

  /** Gives a function that takes the alarm back. */
  at(at: number, ring: () => void): () => void {
    const alarm = { at, ring };
    this.#alarms.splice(this.#alarms.findLastIndex((other) => other.at <= at) + 1, 0, alarm);
    return () => void (this.#alarms.includes(alarm) && this.#alarms.splice(this.#alarms.indexOf(alarm), 1));
  }

  async advance(ms: number): Promise<void> {
    if (!(ms >= 0 && Number.isFinite(ms))) throw new RangeError(`the clock cannot advance by ${ms} ms`);
    const end = this.now + ms;
    for (let turns = 0, quiet = 0; ; turns++) {
      if (turns > MOST_TURNS) throw new Error("the plugin keeps busy while no time passes; a loop in it never waits");
      const before = this.activity;
      await setImmediate();
      quiet = this.activity === before ? quiet + 1 : 0;
      if (quiet < QUIET_TURNS) continue;
      const alarm = this.#alarms[0];
      if (!alarm || alarm.at > end) break;
      if (alarm.at > this.now) [this.now, turns] = [alarm.at, 0];
      this.#alarms.shift();
      alarm.ring();
      quiet = 0;
    }
    this.now = Math.max(this.now, end);
  }

  stop(): void {
    this.#alarms.length = 0;
  }

  #toLocal(time: number): ZonedTime {
    const numeric = Object.fromEntries(
      ["year", "month", "day", "hour", "minute", "second"].map((key) => [key, "numeric"]),
    );
    const format = new Intl.DateTimeFormat("en", { ...numeric, hourCycle: "h23", timeZone: this.timeZone });
    const parts = format.formatToParts(time).filter(({ type }) => type in numeric);
    const local = Object.fromEntries(parts.map(({ type, value }) => [type, Number(value)])) as unknown as LocalTime;
    const wall = asUtc(local);
    return { local, weekday: new Date(wall).getUTCDay() || 7, offsetSeconds: wall / 1000 - Math.floor(time / 1000) };
  }

  #fromLocal(local: LocalTime): number {
    const wall = asUtc(local);
    const date = new Date(wall);
    if (
      date.getUTCMonth() + 1 !== local.month ||
      date.getUTCDate() !== local.day ||
      local.minute > 59 ||
      local.second > 59
    )
      throw new PluginError("invalid", "there is no such date or time of day");
    const readings = [-DAY_MS, DAY_MS].map((shift) => wall - this.#toLocal(wall + shift).offsetSeconds * 1000);
    return readings.find((time) => asUtc(this.#toLocal(time).local) === wall) ?? readings[0]!;
  }

  readonly imports: Imports["clock"] = {
    now: () => this.now,
    timeZone: () => this.timeZone,
    toLocal: (time) => this.#toLocal(time),
    fromLocal: (local) => this.#fromLocal(local),
    sleep: (ms, signal) =>
      new Promise((resolve, reject) => {
        const takeBack = this.at(this.now + ms, resolve);
        signal?.addEventListener("abort", () => (takeBack(), reject(signal.reason as Error)));
      }),
  };
}
