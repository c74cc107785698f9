// What is deleted leaves the disk, and nothing else does.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { need } from "../support/needs.js";
import { holding } from "./support.js";

const MEMORY = "/bots/main/memory";
const DAY_MS = 86_400_000;

test("deleted text", async (t) => {
  const model = await ScriptedModel.start(t, () => ({ text: "Heard." }));
  const host = await Host.start(t, { "insula.toml": model.settings(), "bots/main/bot.toml": 'provider = "mock"\n' });
  const places = (text) => holding(host.path("bots"), text);
  const write = (path, text) => host.api("PUT", `${MEMORY}/file?path=${path}`, text);

  await t.test("is gone once the session, the events, the transcript and the requests are cleared", async () => {
    await host.say("The safe opens with 鲸鱼座.");
    await works(host, ["bot", "clear"]);
    await host.say("Something else.");
    assert.notDeepEqual(places("鲸鱼座"), []);
    for (const kind of ["events", "transcript", "tool-log", "requests"]) {
      await host.api("DELETE", `/bots/main/storage/${kind}`);
    }
    assert.deepEqual(places("鲸鱼座"), []);
  });

  await t.test("is gone with the run's events", async () => {
    await works(host, ["bot", "pause"]);
    await host.api("POST", "/bots/main/chat", { text: "Never heard: 天鹅座." });
    assert.notDeepEqual(places("天鹅座"), []);
    await host.api("DELETE", "/bots/main/events/current-run");
    assert.deepEqual(places("天鹅座"), []);
    await works(host, ["bot", "resume"]);
  });

  await t.test("spares newer requests of the same chain, and those that follow", async () => {
    const requests = async () => (await host.api("GET", "/bots/main/usage/attempts")).attempts;
    const read = ({ request }) => host.request("GET", `/bots/main/requests/${request}`);
    await host.say("Older.");
    const older = (await requests()).at(-1);
    await host.say("Newer.");
    const newer = (await requests()).at(-1);
    const { body } = await read(newer);

    await host.api("DELETE", `/bots/main/storage/requests?before=${new Date(older.ts + 1).toISOString()}`);
    isProblem(await read(older), 404);
    assert.deepEqual((await read(newer)).body, body);
    await host.say("Newest.");
    assert.match(JSON.stringify((await read((await requests()).at(-1))).body.records), /Older.*Newer.*Newest/);
  });

  await t.test("is gone when a file is forgotten, under each name that it had", async () => {
    await write("draft.md", "first 猎户座");
    await write("other.md", "stays");
    await write("draft.md", "second 猎户座");
    fs.renameSync(host.path("bots/main/memory/draft.md"), host.path("bots/main/memory/private.md"));
    assert.match(await works(host, ["memory", "forget", "private.md"]), /Forgot private\.md, and its versions: 3/);

    assert.deepEqual([places("猎户座"), places("draft.md"), places("private.md")], [[], [], []]);
    assert.match(await works(host, ["memory", "history"]), /other\.md/);
    await fails(host, ["memory", "forget", "private.md"], /no file private\.md in Memory or its history/);
    isProblem(await host.request("POST", `${MEMORY}/forget`, { path: "../bot.toml" }), 400);
  });

  await t.test("is gone under a former name when, among many files, the move was found in two steps", async () => {
    for (let count = 0; count < 201; count++) host.write(`bots/main/memory/many/${count}.md`, `${count}`);
    await write("early.md", "first 天琴座");
    fs.renameSync(host.path("bots/main/memory/early.md"), host.path("bots/main/memory/late.md"));
    await write("late.md", "second 天琴座");
    await works(host, ["memory", "forget", "late.md"]);
    assert.deepEqual([places("天琴座"), places("early.md")], [[], []]);
  });

  await t.test("is gone with Memory's history, which leaves the files as they are", async () => {
    await write("plan.md", "was 仙女座");
    host.write("bots/main/memory/plan.md", "is by hand");
    await host.api("DELETE", `${MEMORY}/history`);

    assert.deepEqual(places("仙女座"), []);
    const { versions } = await host.api("GET", `${MEMORY}/history`);
    assert.deepEqual([versions.length, (await host.api("GET", `${MEMORY}/storage`)).versions], [1, 1]);
    assert.equal(await host.api("GET", `${MEMORY}/file?path=plan.md&version=${versions[0].id}`), "is by hand");
  });
});

test("the retention of Memory's history", async (t) => {
  const sqlite = need(t, "sqlite3");
  if (!sqlite) return;
  const host = await Host.start(t, { "bots/main/bot.toml": 'provider = "offline"\n' });
  const versions = async () => (await host.api("GET", `${MEMORY}/history?path=plan.md`)).versions;
  const contents = async () =>
    Promise.all((await versions()).map(({ id }) => host.api("GET", `${MEMORY}/file?path=plan.md&version=${id}`)));
  const restartAfter = async (sql) => {
    await host.stop();
    execFileSync(sqlite, ["-bail", host.path("bots/main/data/bot.sqlite"), sql]);
    await host.start();
  };
  const ages = [300, 200, 100, 50, 20];
  for (const days of ages) await host.api("PUT", `${MEMORY}/file?path=plan.md`, `${days} days old`);
  const ids = (await versions()).map(({ id }) => id).reverse();
  const dated = (id, index) =>
    `UPDATE memory_versions SET ts = ${Date.now() - ages[index] * DAY_MS} WHERE id = '${id}';`;
  const adopted = (days) => `UPDATE meta SET value = ${Date.now() - days * DAY_MS} WHERE key = 'memory_adopted';`;

  await t.test("by default spares a history that has lately moved into the database", async () => {
    await restartAfter(`UPDATE memory_versions SET ts = 0; ${ids.map(dated).join("")} ${adopted(89)}`);
    // A change of retention applies it before the request is answered.
    await host.api("PUT", "/bots/main/settings", { retention: { eventsDays: 1000 } });
    assert.equal((await contents()).length, 5);
  });

  await t.test("by default keeps what each file held at any moment of the last 90 days", async () => {
    await restartAfter(adopted(91));
    await until("old versions to go", async () => (await versions()).length < 5);
    assert.deepEqual(await contents(), ["20 days old", "50 days old", "100 days old"]);
    await until("their text to go", () => holding(host.path("bots"), "200 days old").length === 0);
  });

  await t.test("never takes a file's present content", async () => {
    host.write("bots/main/bot.toml", 'provider = "offline"\n[retention]\nmemory_days = 1\n');
    await until("old versions to go", async () => (await versions()).length < 3);
    assert.deepEqual(await contents(), ["20 days old"]);
    const [{ id }] = await versions();
    const constitution = await host.api("GET", `${MEMORY}/file?path=CONSTITUTION.md&version=${id}`);
    assert.equal(constitution, host.read("bots/main/memory/CONSTITUTION.md"));
  });

  await t.test("stays as it is when a request does not know of it", async () => {
    await host.api("PUT", "/bots/main/settings", { retention: { eventsDays: 30 } });
    assert.equal((await host.api("GET", "/bots/main/settings")).retention.memoryDays, 1);
  });
});
