// Has a host write a home with something of every kind in it, and kills it in the middle of its work.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { calling } from "../../support/bot.js";
import { works } from "../../support/expect.js";
import { until } from "../../support/host.js";
import { scratch } from "../../support/peers.js";
import { newest } from "../../support/requests.js";
import { HERE } from "../support/releases.js";
import { StoredHome } from "../support/stored.js";
import { answersOf } from "./answers.js";

const USAGE = { prompt_tokens: 1200, completion_tokens: 40, prompt_tokens_details: { cached_tokens: 1000 } };

/** What the model does about the newest line that holds each text. */
const CUES = {
  "under the fern": (stream) => {
    stream.delta({ reasoning_content: "That is worth keeping." });
    const note = ["memory_write", { path: "notes/keys.md", text: "The key is under the fern." }];
    return { calls: [note, ["terminal_send", { text: "Noted." }], ["no_such_tool", {}]] };
  },
  "Refuse this": () => ({ status: 400, error: { message: "Refused." } }),
  "Take your time": async (stream) => {
    stream.text("Well");
    await stream.closed;
  },
  "Ask me": () => calling("ask", { question: "Which shelf?", options: ["top", "bottom"] }),
  "The lamp is green": () => calling("terminal_send", { text: "Green it is." }),
};

async function script(request, stream) {
  const isInput = request.messages.at(-1).role !== "tool" || newest(request).includes("operator");
  const [, answer] = Object.entries(CUES).find(([cue]) => isInput && newest(request).includes(cue)) ?? [];
  return { ...(await answer?.(stream)), usage: USAGE };
}

async function chatUntil(host, bot, text, what, check) {
  await host.api("POST", `/bots/${bot}/chat`, { text });
  await until(what, async () => check(await host.status(bot)));
}

const isWriting = (host, count) =>
  host.model.requests.filter((one) => newest(one).includes("Take your time")).length >= count;

async function mountWitness(host, [first, second]) {
  host.write("plugins/witness.wasm", first);
  await until("the plugin", async () => (await host.api("GET", "/plugins")).plugins.some(({ id }) => id === "witness"));
  await host.mount("witness", { config: { user: "keeper" }, toolPrefix: "w_" });
  host.write("plugins/witness.wasm", second);
  await until("the upgrade", async () => (await host.world("witness")).canRollBack, 120_000);
}

async function converse(host) {
  const post = (route, body) => host.api("POST", `/bots/main/${route}`, body);
  await host.api("PUT", "/bots/main/prompts/witness/world", { text: "The operator calls the witness {{mood}}." });
  await host.say("The key is under the fern.");
  await host.use("persona", "memory_append", { path: "notes/keys.md", text: "The spare is in the shed." });
  await host.use("persona", "memory_write", { path: "gone.md", text: "Soon deleted." });
  await host.use("persona", "memory_delete", { path: "gone.md" });
  await host.use("persona", "alarm_set", { note: "Wind the clock", at: "2199-01-01 09:00" });
  await host.say("Refuse this.");
  await chatUntil(host, "main", "Take your time.", "the model to write", () => isWriting(host, 1));
  await post("stop");
  await post("handoff");
  await until("the handoff", async () => (await host.status()).lastTruncateAt);
  const picture = { mime: "image/png", name: "lamp.png", data: btoa("not much of a lamp") };
  await host.turnWith((await post("chat", { text: "The lamp is green.", attachments: [picture] })).cursor);
}

async function leaveWaiting(host) {
  await host.api("POST", "/bots/main/pause");
  await host.hook({ text: "A parcel waits at the door.", sender: "courier", id: "parcel" });
  await host.use("witness", "w_keep");
  await host.mount("hidden", { plugin: "history" });
  await host.api("POST", "/bots/main/worlds/hidden/hide");
  await host.use("persona", "sleep", { minutes: 600, wake_word: "sunrise" }, "sleeper");
  await host.api("GET", "/bots/main/events/grep?keyword=lighthouse");
  await host.api("GET", "/bots/main/usage");
}

async function leaveUnfinished(host) {
  await chatUntil(host, "helper", "Ask me.", "a call to be under way", ({ questions }) => questions.length > 0);
  await chatUntil(host, "writer", "Take your time.", "a request to be under way", () => isWriting(host, 2));
  await host.use("witness", "w_remind");
}

/** In a copy, since opening a database would empty its write-ahead log. */
function assertEveryTableFilled(test, host) {
  const copy = scratch(test);
  fs.cpSync(host.path("bots"), copy, { recursive: true });
  const query = (bot, sql) =>
    execFileSync("sqlite3", [path.join(copy, bot, "data/bot.sqlite"), sql], { encoding: "utf8" });
  const tables = query("main", "SELECT name FROM sqlite_schema WHERE type = 'table' AND sql NOT LIKE '%VIRTUAL%'");
  const isEmpty = (table) => fs.readdirSync(copy).every((bot) => !query(bot, `SELECT 1 FROM ${table} LIMIT 1`));
  assert.deepEqual(tables.trim().split("\n").filter(isEmpty), [], "the home must have a row in every table");
}

function archive(host, release) {
  for (const name of ["insula.toml", ...fs.readdirSync(host.path("logs")).map((log) => `logs/${log}`)]) {
    fs.writeFileSync(host.path(name), host.neutral(host.read(name)));
  }
  release.pack("home.tar.br", host.home);
}

/** `versions` are two builds of the witness World. Gives the answers that later versions owe. */
export async function recordHome(test, release, versions) {
  const host = new StoredHome(test);
  fs.cpSync(path.join(HERE, "home"), host.home, { recursive: true });
  for (const name of ["secrets.env", "token"]) fs.chmodSync(host.path(name), 0o600);
  await host.open(test, script);
  await mountWitness(host, versions);
  await host.mount("hook", { plugin: "webhook" });
  await converse(host);
  await leaveWaiting(host);
  // A clean stop writes the databases out, so that only what follows is in their write-ahead logs.
  await host.stop();
  await host.start();
  await leaveUnfinished(host);
  await host.problem();
  const answers = await answersOf(host);
  await host.kill();

  archive(host, release);
  assertEveryTableFilled(test, host);
  await works(host, ["backup", release.path("backup.tar.gz")]);
  return answers;
}
