import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { ToolBot, site } from "../worlds/support/tool-bot.js";
import { ADDED, DOCUMENTS } from "./feeds/documents.js";

const STORED = JSON.parse(fs.readFileSync(new URL("feeds/state.json", import.meta.url)));

test("the feeds World announces nothing again that 0.1.0 had stored, and all that is new", async (t) => {
  const sqlite = need(t, "sqlite3");
  if (!sqlite) return;
  const [server, names] = [await site(t), Object.keys(DOCUMENTS)];
  const feeds = names.map((name) => `${server.url}/${name}`);
  const bot = await ToolBot.start(t, { name: "feeds", config: { feeds } });
  await bot.lamp("error", /7 of 7/);
  await bot.stop();

  // The keys depend on the server's port, so the stored values go under those of this run.
  const sql = (text) => execFileSync(sqlite, ["-json", bot.path("bots/main/data/bot.sqlite"), text]);
  for (const { owner, key, url } of JSON.parse(
    sql("SELECT owner, key, CAST(value AS TEXT) ->> 'url' AS url FROM state WHERE key LIKE 'feed/%'"),
  )) {
    const { feed, seen } = STORED[url.split("/").at(-1)];
    const rows = { [key]: JSON.stringify({ ...feed, url }), [key.replace("feed/", "seen/")]: seen };
    for (const [name, value] of Object.entries(rows))
      sql(
        `REPLACE INTO state (owner, key, value) VALUES ('${owner}', '${name}', x'${Buffer.from(value).toString("hex")}')`,
      );
  }
  for (const name of names) server.pages[`/${name}`] = DOCUMENTS[name](ADDED);
  await bot.start();

  // Two checks of each are over once a third has begun. The second goes by what the first has stored.
  const requests = (name) => server.requests.filter(({ path }) => path === `/${name}`).length;
  for (let round = 0; round < 3; round++) {
    const before = names.map(requests);
    await bot.press("check");
    await until("a check of each feed", () => names.every((name, index) => requests(name) > before[index]));
  }
  await bot.lamp("online");
  const texts = (await bot.events({ source: "feeds" })).map(({ text }) => text);
  const added = [...Array(5).fill('"T": "added"'), '"T": "added", 2200-01-01 00:00', '"T": "新的一条"'];
  assert.deepEqual(texts.sort(), added);
});
