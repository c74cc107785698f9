import assert from "node:assert/strict";
import { test } from "node:test";
import { isProblem } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { plugin } from "../support/plugins.js";

test("a running fork is listed, can be read, and can be cancelled", async (t) => {
  const model = await ScriptedModel.start(t, async (_, stream) => void (await stream.closed));
  const host = await Host.start(t, {
    "insula.toml": model.settings(),
    "plugins/probe-persona.wasm": plugin("probe_persona"),
    "bots/main/bot.toml": 'provider = "mock"\n[persona]\nplugin = "probe-persona"\napproved = ["persona"]\n',
  });
  const call = host.call("persona", "mind", { op: "fork", text: "A side errand" });
  await until("the fork to ask the model", () => JSON.stringify(model.requests).includes("A side errand"));
  const route = `/bots/main/forks/${(await host.status()).forks[0].id}`;
  assert.match(JSON.stringify((await host.api("GET", route)).records), /A side errand/);

  await host.api("DELETE", route);
  assert.equal((await call).failed, true);
  isProblem(await host.request("GET", route), 404, /no fork/);
});
