import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel } from "../support/model.js";
import { refusingPort } from "../support/wire.js";

test("an unreachable provider is named, and the line is answered once its address is mended", async (t) => {
  const model = await ScriptedModel.start(t, () =>
    model.requests.length === 1 ? { calls: [["terminal_send", { text: "Here at last" }]] } : undefined,
  );
  const address = `127.0.0.1:${await refusingPort(t)}`;
  const host = await Host.start(t, {
    "insula.toml": model.settings().replace(model.url, `http://${address}`),
    "bots/main/bot.toml": 'provider = "mock"\n',
  });
  const cause = new RegExp(`${address}.*refused`, "i");

  await works(host, ["send", "Anyone there?"]);
  assert.match(await until("the failure", async () => (await host.status()).lastError), cause);
  assert.match(await works(host, ["status"]), cause);
  await until("the log to name it", () => cause.test(host.output));
  await fails(host, ["provider", "test"], cause);
  await fails(host, ["provider", "models", "mock"], cause);

  host.write("insula.toml", model.settings());
  await until("the answer", async () => (await host.events()).some(({ text }) => text === "Here at last"));
  assert.equal(JSON.stringify(model.requests[0]).match(/Anyone there\?/g).length, 1);
  assert.ok(!(await host.status()).lastError);
});
