// Writes Cortico deployments, and compares directories.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { scratch } from "../support/peers.js";

export const EVENTS = "data/runs/r-20200301-090000-aaaa/events.jsonl";

/** `files` maps paths to text, bytes or JSON. The directory is named `main`, and so is the bot that it becomes. */
export function deployment(test, files) {
  const directory = path.join(scratch(test), "main");
  for (const [name, content] of Object.entries({ "deployment.json": {}, ...files })) {
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
    fs.writeFileSync(path.join(directory, name), isRaw ? content : JSON.stringify(content, null, 2));
  }
  return directory;
}

/** Strings go in as they are. */
export function jsonLines(...rows) {
  return rows.map((row) => `${typeof row === "string" ? row : JSON.stringify(row)}\n`).join("");
}

function readJsonLines(file) {
  return fs.readFileSync(file, "utf8").split("\n").filter(Boolean).map(JSON.parse);
}

export function event(cursor, more = {}) {
  const ts = "2020-03-01T09:00:00.000+08:00";
  return { cursor, type: "chat.message", ts, source: "chat", origin: "external", text: `Line ${cursor}.`, ...more };
}

export function usageRow(more = {}) {
  const counts = { promptTokens: 100, completionTokens: 10, cacheHitTokens: 40, cacheMissTokens: 60 };
  return { ts: "2020-03-01T09:00:00.000+08:00", sessionId: "main", role: "main", model: "m", ...counts, ...more };
}

export function charge(amount, currency = "USD") {
  const lines = [{ meter: "output", amount }];
  return { quote: { currency, basis: "marginal" }, amount, knownAmount: amount, missing: [], lines };
}

/** A line of the session. */
export function record(item, context = {}) {
  return { version: 2, item, context };
}

export function message(role, content, context) {
  return record({ type: "message", role, content }, context);
}

export async function importInto(host, directory, ...words) {
  return JSON.parse(await works(host, ["--json", "import", "cortico", directory, ...words]));
}

/** A home, not yet running, with this deployment as its bot. */
export async function imported(test, files) {
  const [host, source] = [new Host(test), deployment(test, files)];
  return { host, source, report: await importInto(host, source) };
}

/** The examples under the report's remark that matches. */
export function remarked(report, pattern) {
  return Object.entries(report.remarks).find(([what]) => pattern.test(what))?.[1].examples ?? [];
}

/** Exports the bot, and gives the directory with its events and usage rows. */
export async function exported(test, host) {
  const directory = path.join(scratch(test), "main");
  await works(host, ["export", directory]);
  const [run] = fs.readdirSync(path.join(directory, "data/runs"));
  const events = readJsonLines(path.join(directory, "data/runs", run, "events.jsonl"));
  return { directory, events, usage: readJsonLines(path.join(directory, "data/usage.jsonl")) };
}

/** Each path with its time of change, and each file's hash. Links are not followed. */
export function fingerprint(place) {
  const facts = fs.lstatSync(place);
  if (facts.isFile()) return [facts.mtimeMs, createHash("sha256").update(fs.readFileSync(place)).digest("hex")];
  const names = facts.isDirectory() ? fs.readdirSync(place) : [];
  return [facts.mtimeMs, ...names.map((name) => [name, fingerprint(path.join(place, name))])];
}

export function git(directory, ...words) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", ["-C", directory, ...identity, ...words], { env, encoding: "utf8", stdio: "pipe" });
}

/** The files under a directory that hold this text anywhere in their bytes. */
export function holding(directory, text) {
  const holds = (file) =>
    fs.statSync(file, { throwIfNoEntry: false })?.isFile() && fs.readFileSync(file).includes(text);
  return fs.readdirSync(directory, { recursive: true }).filter((name) => holds(path.join(directory, name)));
}
