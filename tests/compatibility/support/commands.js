// Reads the commands and flags from the binary's help, and says how a later set breaks scripts.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { BINARY } from "../../support/host.js";

function section(help, title) {
  const body = new RegExp(`^${title}:\\n((?: .*\\n?)*)`, "m").exec(help)?.[1] ?? "";
  // A description that is indented further belongs to the line before.
  return body
    .replace(/\n {8,}/g, "  ")
    .split("\n")
    .filter(Boolean);
}

/** A default of several words is a description, and not a value. */
function notes(line) {
  return {
    values: /\[possible values: ([^\]]+)\]/.exec(line)?.[1].split(", "),
    default: /\[default: ([^\s\]]+)\]/.exec(line)?.[1],
    env: /\[env: (\w+)/.exec(line)?.[1],
  };
}

/** Gives `{ subcommands, needsSubcommand, arguments, flags }` for the text of `-h`. */
export function parseHelp(help) {
  const usage = /^Usage: (.*)/m.exec(help)[1].split(" ");
  const argument = (line) => {
    const [name] = line.trim().split(" ");
    return { required: name.startsWith("<"), many: name.endsWith("..."), ...notes(line) };
  };
  const flag = (line) => {
    const [, short, name, value = ""] = /^ +(?:(-\w), )?(--[\w-]+)(?: ([<[]))?/.exec(line);
    const takes = { "": "nothing", "<": "a value", "[": "an optional value" }[value];
    return [name, { short, takes, required: usage.includes(name), ...notes(line) }];
  };
  return {
    subcommands: section(help, "Commands")
      .map((line) => line.trim().split(" ")[0])
      .filter((name) => name !== "help"),
    needsSubcommand: usage.includes("<COMMAND>"),
    arguments: section(help, "Arguments").map(argument),
    flags: Object.fromEntries(section(help, "Options").map(flag)),
  };
}

/** Every command below these words, by its full name. */
export async function readCommands(words = []) {
  const { stdout } = await promisify(execFile)(BINARY, [...words, "-h"], { env: {} });
  const { subcommands, ...command } = parseHelp(stdout);
  const commands = { [["insula", ...words].join(" ")]: command };
  for (const name of subcommands) Object.assign(commands, await readCommands([...words, name]));
  return commands;
}

function inputBreaks(place, old, now) {
  if (!now) return [`${place} is gone`];
  const lost = now.values ? (old.values ?? ["any value"]).filter((value) => !now.values.includes(value)) : [];
  const changed = ["short", "takes", "default", "env"].filter((key) => old[key] && old[key] !== now[key]);
  return [
    ...lost.map((value) => `${place} no longer takes ${value}`),
    ...changed.map((key) => `${place} no longer has ${key} = ${old[key]}`),
    ...(old.many && !now.many ? [`${place} no longer takes several`] : []),
  ];
}

function inputs({ arguments: positional, flags }) {
  return { ...Object.fromEntries(positional.map((one, index) => [`argument ${index + 1}`, one])), ...flags };
}

export function commandBreaks(before, after) {
  return Object.entries(before).flatMap(([name, command]) => {
    if (!after[name]) return [`${name} is gone`];
    const [old, now] = [inputs(command), inputs(after[name])];
    const demanded = Object.keys(now).filter((key) => now[key].required && !old[key]?.required);
    if (after[name].needsSubcommand && !command.needsSubcommand) demanded.push("a subcommand");
    return [
      ...Object.keys(old).flatMap((key) => inputBreaks(`${name} ${key}`, old[key], now[key])),
      ...demanded.map((key) => `${name} now needs ${key}`),
    ];
  });
}
