// The command line.

import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { ROOT } from "../tests/support/host.js";

export const SECTIONS = ["history", "latency", "calls", "growth", "fleet", "sleep", "guests", "soak", "authoring"];

export class UsageError extends Error {}

function demand(condition, complaint) {
  if (!condition) throw new UsageError(complaint);
}

const number = (least, most, value, isKind, kind) => ({
  value,
  read(text) {
    const fits = text.trim() !== "" && isKind(Number(text)) && Number(text) >= least && Number(text) <= most;
    demand(fits, `takes ${kind} from ${least} to ${most}, not "${text}"`);
    return Number(text);
  },
});
const count = (least, most) => number(least, most, "N", Number.isInteger, "a whole number");
const amount = (least, most) => number(least, most, "X", Number.isFinite, "a number");

const program = {
  value: "PROGRAM",
  read(text) {
    const found = fs.statSync(text, { throwIfNoEntry: false });
    demand(found?.isFile() && found.mode & 0o111, `takes the path of a program, and "${text}" is not one`);
    return path.resolve(text);
  },
};

const directory = {
  value: "DIR",
  read(text) {
    const found = text && fs.statSync(text, { throwIfNoEntry: false });
    demand(text && (!found || found.isDirectory()), `takes a directory, and "${text}" is not one`);
    return path.resolve(text);
  },
};

const sections = {
  value: "SECTION,...",
  read(text) {
    const names = text.split(",");
    for (const name of names) demand(SECTIONS.includes(name), `takes any of ${SECTIONS.join(", ")}, not "${name}"`);
    return SECTIONS.filter((name) => names.includes(name));
  },
};

const flag = { read: () => true };

/** Each is its kind, what it is for, and its default. */
const OPTIONS = {
  only: [sections, `Any of ${SECTIONS.join(", ")}; by default all`],
  cortico: [program, "The baseline for history, which also writes the sample"],
  openclaw: [program, "The baseline for latency"],
  "openclaw-work": [directory, "Where that installs OpenClaw; by default in the work directory"],
  "openclaw-runs": [count(1, 100), "Runs of that baseline", 3],
  work: [directory, "Keeps samples and imported homes for the next run; by default nothing is kept"],
  bin: [program, "Measures this insula, and builds nothing"],
  inner: [program, "With --bin: the build of bench/inner that goes with it"],
  plugins: [directory, "Where bare.wasm, dice.wasm and webhook.wasm are; by default where they are built"],
  json: [flag, "Prints one JSON object in place of tables"],
  help: [flag, "Prints this"],
  events: [count(100, 100_000_000), "Events in the sample", 1_000_000],
  rows: [count(1, 100_000_000), "Usage rows in the sample", 200_000],
  appends: [count(1, 100_000), "Events to append", 100_000],
  repeats: [count(1, 1000), "Starts or queries for each median", 5],
  "first-starts": [count(0, 1000), "Starts with an empty cache", 3],
  messages: [count(1, 1000), "Messages whose latency is measured", 30],
  calls: [count(1, 100_000_000), "Calls into a World; by default the inner program chooses"],
  tokens: [count(1000, 2_000_000), "Tokens in the context of a round", 200_000],
  "quiet-seconds": [amount(0, 3600), "The wait before idle memory is read", 10],
  bots: [count(1, 10_000), "Bots in the fleet", 500],
  "idle-seconds": [amount(0.1, 3600), "How long the idle fleet's CPU time is watched", 130],
  sleepers: [count(1, 100_000), "Bots that sleep", 10_000],
  wakes: [count(1, 100_000), "Sleeping bots that are woken in a row", 2000],
  conversations: [count(1, 10_000_000), "Guests' conversations in one bot", 100_000],
  talkers: [count(1, 10_000_000), "How many of those have a turn", 5000],
  "soak-minutes": [amount(0.01, 1440), "The length of the soak", 30],
  saves: [count(1, 100), "Saves of a plugin's source for each median", 3],
};

export function help() {
  const lines = Object.entries(OPTIONS).map(([name, [kind, about, preset]]) => {
    const usage = `--${name} ${kind.value ?? ""}`;
    return `  ${usage.padEnd(22)} ${about}${preset === undefined ? "" : ` (${preset})`}`;
  });
  const about = "Builds the release archive's binary and measures it. A missed goal is reported; a wrong answer fails.";
  return ["Usage: bench/run [OPTION]...", "", about, "", ...lines].join("\n");
}

function given(args) {
  const typed = ([name, [kind]]) => [name, { type: kind === flag ? "boolean" : "string" }];
  try {
    return parseArgs({ args, options: Object.fromEntries(Object.entries(OPTIONS).map(typed)) }).values;
  } catch (error) {
    throw new UsageError(error.message);
  }
}

/** Gives the options with their names in camel case. */
export function readOptions(args) {
  const [texts, options] = [given(args), {}];
  for (const [name, [kind, , preset]] of Object.entries(OPTIONS)) {
    const key = name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
    try {
      options[key] = name in texts ? kind.read(texts[name]) : preset;
    } catch (error) {
      throw new UsageError(`--${name} ${error.message}`);
    }
  }
  demand(options.bin || !options.inner, "--inner needs --bin; without that, both are built");
  demand(options.openclaw || !options.openclawWork, "--openclaw-work needs --openclaw");
  options.only ??= SECTIONS;
  demand(
    options.help || !options.bin || options.inner || !options.only.includes("calls"),
    "the section calls needs --inner beside --bin; give it, or choose other sections with --only",
  );
  demand(!options.plugins || fs.existsSync(options.plugins), `--plugins: there is no ${options.plugins}`);
  options.plugins ??= path.join(ROOT, "target/guests/wasm32-wasip2", options.bin ? "plugin" : "plugin-dist");
  return options;
}
