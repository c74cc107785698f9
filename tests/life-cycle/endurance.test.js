// Code comes and goes many times over, and nothing is lost or left behind.

import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { Bot } from "../support/bot.js";
import { until } from "../support/host.js";
import { sized } from "../support/length.js";
import { relay, upgrade } from "../support/versions.js";

function footprint(pid) {
  const status = fs.readFileSync(`/proc/${pid}/status`, "utf8");
  const field = (name) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)[1]);
  return {
    kib: field("RssAnon"),
    threads: field("Threads"),
    descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    mappings: fs.readFileSync(`/proc/${pid}/maps`, "utf8").split("\n").length,
  };
}

const [UPGRADES, MOUNTS, WARM_UP] = [sized(10, 100), sized(120, 1000), sized(40, 100)];
const skip = process.platform !== "linux" && "it reads /proc";

describe("with no restart", { concurrency: true }, () => {
  test(`${UPGRADES} upgrades of a webhook under load fail no request, and lose and repeat no event`, async (t) => {
    const versions = [relay("1.0.0"), relay("2.0.0")];
    const bot = await Bot.start(t, { files: { "plugins/relay.wasm": versions[0] } });
    await bot.mount("relay", { secrets: { token: "for-senders" } });
    const [acknowledged, failures, waits] = [[], [], []];
    let sending = true;
    const send = async (sender) => {
      for (let number = 0; sending; number++) {
        const [text, began] = [`${sender}${number}`, performance.now()];
        const request = { method: "POST", headers: { authorization: "Bearer for-senders" }, body: text };
        try {
          const response = await fetch(`${bot.url}/hooks/main/relay`, request);
          const body = await response.text();
          assert.equal(response.status, 202, body);
          acknowledged.push([JSON.parse(body).cursor, text]);
        } catch (error) {
          failures.push(error.message);
        }
        waits.push(performance.now() - began);
      }
    };

    const senders = [..."abcd"].map(send);
    try {
      for (let round = 1; round <= UPGRADES; round++) {
        const before = waits.length;
        await upgrade(bot, "relay", versions[round % 2]);
        await until("a request in this round", () => waits.length > before);
      }
    } finally {
      sending = false;
      await Promise.all(senders);
    }
    await bot.say("that was all");
    await bot.rest();

    waits.sort((a, b) => a - b);
    const [median, longest] = [waits[waits.length >> 1], waits.at(-1)].map(Math.round);
    t.diagnostic(`${waits.length} requests, ${failures.length} failed; median ${median} ms, longest ${longest} ms`);
    assert.deepEqual(failures.slice(0, 5), []);
    acknowledged.sort(([a], [b]) => a - b);
    const stored = (await bot.allEvents()).filter(({ source }) => source === "relay");
    assert.deepEqual(
      stored.map(({ cursor, text, delivery }) => [cursor, text, delivery]),
      acknowledged.map((pair) => [...pair, "delivered"]),
    );
    const rows = (await bot.rows("transcript")).filter((row) => !row.carried);
    const spans = rows.flatMap((row) => row.record?.events ?? []).filter(({ source }) => source === "relay");
    assert.deepEqual(
      spans.map(({ cursor }) => cursor).sort((a, b) => a - b),
      acknowledged.map(([cursor]) => cursor),
    );
  });

  test(`${MOUNTS} mounts and unmounts leave memory, threads and descriptors flat`, { skip }, async (t) => {
    const bot = await Bot.start(t);
    // Each instance leaves a task waiting, which must go with it.
    const config = { on: { run: { op: "sleep", ms: 3_600_000 } } };
    const cycle = async (times) => {
      for (let round = 0; round < times; round++) {
        assert.equal((await bot.mount("probe", { plugin: "plain", config })).state, "running");
        await bot.api("DELETE", "/bots/main/worlds/probe");
      }
      await bot.rest();
      return footprint(bot.pid);
    };

    const warm = await cycle(WARM_UP);
    const end = await cycle(MOUNTS - WARM_UP);

    t.diagnostic(`after ${WARM_UP}: ${JSON.stringify(warm)}; after ${MOUNTS}: ${JSON.stringify(end)}`);
    for (const [name, slack] of Object.entries({ kib: 8192, threads: 4, descriptors: 4, mappings: 60 })) {
      assert.ok(end[name] <= warm[name] + slack, `${name} went from ${warm[name]} to ${end[name]}`);
    }
  });
});
