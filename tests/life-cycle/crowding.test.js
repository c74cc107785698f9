// More bots than there are descriptors for, none of which would sleep of its own accord.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { test } from "node:test";
import { calling } from "../support/bot.js";
import { BINARY, Host, until } from "../support/host.js";
import { sized } from "../support/length.js";
import { ScriptedModel } from "../support/model.js";
import { textOf } from "../support/requests.js";

const [BOTS, DESCRIPTORS] = sized([24, 112], [2000, 1024]);
const SETTINGS = 'provider = "mock"\n[worlds.webhook]\napproved = ["inbound:token", "secret:token"]\n';

test("the longest idle make room, and every bot starts and gets its hook", async (t) => {
  const model = await ScriptedModel.start(t, () => calling("end_turn"));
  const [host, names] = [new Host(t), Array.from({ length: BOTS }, (_, number) => `bot${number}`)];
  host.write("insula.toml", model.settings());
  host.write("secrets.env", names.map((name) => `${name}.webhook.token=token-of-${name}\n`).join(""));
  for (const name of names) host.write(`bots/${name}/bot.toml`, SETTINGS);
  const run = `ulimit -n ${DESCRIPTORS} && exec "$0" --home "$1" run --listen 127.0.0.1:0`;
  await host.adopt(spawn("/bin/sh", ["-c", run, BINARY, host.home], { env: host.env }));
  await host.api("PUT", "/bots/newcomer", {});

  const waiting = names.values();
  const send = async () => {
    for (const name of waiting) {
      const headers = { authorization: `Bearer token-of-${name}` };
      const body = JSON.stringify({ text: `For ${name}.`, trigger: "flush" });
      const answer = await fetch(`${host.url}/hooks/${name}/webhook`, { method: "POST", headers, body });
      assert.equal(answer.status, 202, await answer.text());
    }
  };
  await Promise.all(Array.from({ length: 4 }, send));
  await until("every bot's request", () => model.requests.length >= BOTS);
  const heard = model.requests.flatMap((request) => textOf(request).match(/For bot\d+\./g));
  assert.deepEqual(heard.sort(), names.map((name) => `For ${name}.`).sort());

  const { bots } = await host.api("GET", "/bots");
  const isAsleep = (wanted) => bots.find(({ name }) => name === wanted).asleep;
  assert.deepEqual(["newcomer", names[0], names.at(-1)].map(isAsleep), [true, true, false]);
  assert.deepEqual((await host.api("GET", "/host")).problems, []);
  assert.doesNotMatch(host.output, /open files|unable to open/);
});
