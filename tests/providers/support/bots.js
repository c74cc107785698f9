// Hosts set up for the tests of providers, and readers of what they did.

import assert from "node:assert/strict";
import { Host, until } from "../../support/host.js";
import { plugin, probe } from "../../support/plugins.js";
import { NOON } from "../../support/time.js";
import { toml } from "../../support/toml.js";

export const PROTOCOLS = ["openai-chat", "openai-responses", "anthropic"];
export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

/** A `bot.toml` on the provider `mock`, with these keys over it. */
export function botSettings(more = {}) {
  return toml({ provider: "mock", timezone: NOON, ...more });
}

/** Starts a host with these providers. The probe World and the probe Persona are there to be mounted. */
export function startBot(test, providers, { bot, files, env } = {}) {
  const tables = Object.entries(providers).map(([name, table]) => `[providers.${name}]\n${toml(table)}`);
  const home = {
    "insula.toml": tables.join("\n"),
    "bots/main/bot.toml": botSettings(bot),
    "plugins/probe.wasm": probe("grants = { operator = true }"),
    "plugins/probe-persona.wasm": plugin("probe_persona"),
    ...files,
  };
  return Host.start(test, home, { env });
}

/** Stores a line of the operator's without waiting for a turn, and gives its cursor. */
export async function tell(host, text, attachments) {
  return (await host.api("POST", "/bots/main/chat", { text, attachments })).cursor;
}

/** Has the mounted probe World report an outside event, and gives the status after the turn that takes it in. */
export async function happen(host, text, more = {}) {
  const pushed = await host.call("probe", "act", { op: "push", text, trigger: "flush", ...more });
  assert.equal(pushed.failed, false, pushed.text);
  return host.turnWith(Number.parseInt(pushed.text));
}

export function use(host, name) {
  return host.api("PUT", "/bots/main/provider", { name });
}

export async function replies(host) {
  const events = await host.events({ source: "terminal" });
  return events.filter((event) => event.type === "terminal.reply").map((event) => event.text);
}

/** Waits until the bot has said this and is at rest. */
export function replied(host, text) {
  return until(`the reply "${text}"`, async () => {
    const status = (await replies(host)).includes(text) && (await host.status());
    return status?.phase === "idle" && status;
  });
}

/** The ledger, oldest first. */
export async function attempts(host) {
  const { attempts } = await host.api("GET", "/bots/main/usage/attempts?limit=1000");
  return attempts.sort((a, b) => a.id - b.id);
}

export async function transcript(host) {
  const { entries } = await host.api("GET", "/bots/main/transcript?limit=1000");
  return entries.sort((a, b) => a.id - b.id);
}

export async function handoffs(host) {
  return (await transcript(host)).filter((entry) => entry.boundary === "handoff").length;
}

/** Waits for an alarm of this kind on a bot at rest, and gives its message. */
export async function alarm(host, kind) {
  const raised = await until(`a ${kind} alarm`, async () => {
    const { alarms, phase } = await host.status();
    return phase === "idle" && alarms.find((alarm) => alarm.kind === kind);
  });
  return raised.message;
}

/** A model's answer that says this to the operator and ends the turn. */
export function saying(text, more = {}) {
  return { calls: [["terminal_send", { text }], ["end_turn"]], ...more };
}
