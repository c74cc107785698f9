// Prices, and the report of what was used.

import assert from "node:assert/strict";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { PROTOCOLS, attempts, happen, startBot } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

const PRICE = {
  currency: "USD",
  cached_input: 0.5,
  uncached_input: 2,
  output: 6,
  bands: [{ from_input: 200_000, cached_input: 1, uncached_input: 4, output: 12 }],
};
/** Costs 0.0041. */
const SMALL = { input: 4000, cached: 3000, output: 100 };

async function start(t, kind, more) {
  const model = await StrictModel.start(t, () => ({ usage: SMALL }));
  const mock = model.provider(kind, { prices: [PRICE], ...more });
  const bot = { persona: { config: { context_budget: 1_000_000 } } };
  return { model, mock, host: await startBot(t, { mock }, { bot }) };
}

const report = async (host, ...words) => JSON.parse(await works(host, ["usage", "--json", ...words]));

for (const kind of PROTOCOLS) {
  test(`${kind}: each meter is priced, and a band reprices the whole request`, async (t) => {
    const { model, host } = await start(t, kind);
    await host.say("Small.");
    model.queue.push({ usage: { input: 200_000, cached: 150_000, output: 1000 } });
    await host.say("Large.");
    const { totals } = await report(host);
    const { calls, promptTokens, cacheHitTokens, cacheMissTokens, completionTokens, cost, cacheHitRate } = totals;
    assert.deepEqual(
      [promptTokens, cacheHitTokens, cacheMissTokens, completionTokens],
      [204_000, 153_000, 51_000, 1100],
    );
    assert.deepEqual([calls, cost, cacheHitRate], [2, 0.3661, 0.75]);
  });
}

test("the table, JSON and CSV agree, and split cost by the World that caused it", async (t) => {
  const { host } = await start(t, "openai-chat");
  await host.mount("probe");
  await host.say("Hello.");
  await happen(host, "One.");
  await happen(host, "Two.");

  const json = await report(host);
  assert.deepEqual(json, await host.api("GET", "/bots/main/usage"));
  assert.deepEqual(Object.fromEntries(json.byWorld.map((row) => [row.key, row.cost])), {
    probe: 0.0082,
    terminal: 0.0041,
  });
  const table = await works(host, ["usage", "--by", "world"]);
  assert.match(table, /^probe +2 +8000 +6000 +200 +0\.008200 +USD +0$/m);
  assert.match(table, /^total +3 +12000 +9000 +300 +0\.012300 +USD +0$/m);
  assert.deepEqual((await works(host, ["usage", "--by", "world", "--csv"])).trim().split("\n"), [
    "world,calls,input,cached,output,cost,currency,unpriced",
    "probe,2,8000,6000,200,0.008200,USD,0",
    "terminal,1,4000,3000,100,0.004100,USD,0",
  ]);
  assert.match(await works(host, ["usage", "--attempts", "1"]), /completed +4000 +3000 +100 +0\.004100 +USD +main$/m);
  assert.equal((await report(host, "--from", "2001-01-01", "--to", "2001-01-31")).totals.calls, 0);

  await works(host, ["bot", "add", "scout", "--provider", "mock"]);
  await host.say("Hello.", "scout");
  assert.match(
    await works(host, ["usage"]),
    /^main +3 .*\nscout +1 .*\ntotal +4 +16000 +12000 +400 +0\.016400 +USD +0$/m,
  );
});

test("a name from a plugin cannot become a formula or another cell in the CSV", async (t) => {
  const { host } = await start(t, "openai-chat");
  await host.mount("probe");
  for (const model of ["=1+1", "@SUM(A1)", "-2", 'a,"b"', "c;=3"]) {
    const { failed, text } = await host.call("probe", "act", { op: "report-usage", model, input: 1, output: 1 });
    assert.equal(failed, false, text);
  }
  for (const words of [["--by", "model"], ["--attempts"]]) {
    const csv = await works(host, ["usage", "--csv", ...words]);
    for (const cell of ["'=1+1,", "'@SUM(A1),", "'-2,", '"a,""b""",', '"c;=3",']) assert.ok(csv.includes(cell), csv);
    assert.doesNotMatch(csv, /(^|,)"?[=+@-]/m);
  }
});

test("a new price leaves past charges alone, and the two bases are never added", async (t) => {
  const { mock, host } = await start(t, "openai-chat");
  await host.say("Before.");
  const prices = [
    { currency: "USD", input: 0, output: 0 },
    { currency: "USD", basis: "equivalent", input: 10, output: 100 },
    { currency: "USD", models: ["another"], input: 999, output: 999 },
  ];
  await host.api("PUT", "/providers/mock", { settings: { ...mock, prices } });
  await host.say("After.");
  assert.equal((await report(host)).totals.cost, 0.0041);
  assert.equal((await report(host, "--basis", "equivalent")).totals.cost, 0.05);
  assert.equal((await report(host, "--currency", "EUR")).totals.cost, 0);
});

test("failed attempts are in the ledger, and what was not reported is unknown, not zero", async (t) => {
  const { model, host } = await start(t, "openai-chat");
  model.queue.push({ status: 500, message: "Oops.", headers: { "retry-after-ms": "1" } }, { text: "No usage." });
  await host.say("Hello.");
  const rows = (await attempts(host)).map((row) => `${row.outcome} ${row.meters.input} ${row.meters.output}`);
  assert.deepEqual(rows, ["failed null null", "completed null null"]);
  const { successful, failed } = await report(host);
  assert.deepEqual([successful.calls, successful.unknownUsageCalls, failed.calls], [1, 1, 1]);
});

test("the fork that tidies after a handoff is metered under a role of its own", async (t) => {
  const { host } = await start(t, "openai-chat");
  await host.say("Remember the dentist.");
  await works(host, ["bot", "handoff"]);
  const { byRole } = await until("the fork's call", async () => {
    const usage = await host.api("GET", "/bots/main/usage");
    return usage.byRole.length === 2 && usage;
  });
  assert.ok(byRole.every((role) => role.cost >= 0.0041));
});
