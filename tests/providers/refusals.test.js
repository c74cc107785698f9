// What the operator sees when a provider says no, and what becomes of the events.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { serve } from "../support/model.js";
import { PIXEL, PROTOCOLS, alarm, attempts, happen, replied, replies } from "./support/bots.js";
import { saying, startBot, tell } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

const [WRONG, RIGHT] = ["sk-wrong-4f1c9a7e2b", "sk-right-8d3b6e0c5a"];
const keyOf = ({ headers }) => headers["x-api-key"] ?? headers.authorization.replace("Bearer ", "");
const lastSent = (model) => JSON.stringify(model.requests.at(-1).body);

async function assertShown(host, reason) {
  assert.match(await alarm(host, "provider"), reason);
  assert.match(JSON.stringify((await host.status()).lastError), reason);
  assert.match(await works(host, ["status"]), reason);
  await until("the log", () => reason.test(host.output));
}

/** All that the host prints, answers and stores, but for the file of secrets. */
async function everything(host) {
  const routes = ["/providers", "/secrets", "/bots/main", "/bots/main/transcript", "/bots/main/usage/attempts"];
  const answers = await Promise.all(routes.map((route) => host.api("GET", route)));
  const names = fs.readdirSync(host.path("bots"), { recursive: true }).map((name) => host.path("bots", name));
  const stored = names.filter((name) => fs.statSync(name).isFile()).map((name) => fs.readFileSync(name, "latin1"));
  const commands = [await host.cli(["status"]), await host.cli(["provider", "test"])];
  return [host.output, host.read("insula.toml"), JSON.stringify([answers, commands]), ...stored].join("\n");
}

for (const kind of PROTOCOLS) {
  test(`${kind}: a wrong key shows the reason, never the key, and events are answered once it is mended`, async (t) => {
    const model = await StrictModel.start(t, (request) =>
      keyOf(request) === RIGHT ? saying("Back.") : { status: 401, message: `Incorrect key ${keyOf(request)} given.` },
    );
    const files = { "secrets.env": `MOCK_KEY=${WRONG}\n` };
    const host = await startBot(t, { mock: model.provider(kind, { secret: "MOCK_KEY" }) }, { files });
    await host.mount("probe");
    await happen(host, "The post has come.");
    await host.say("Are you there?");
    await assertShown(host, /401: Incorrect key \[key\] given/);
    assert.ok(!(await everything(host)).includes(WRONG));

    await works(host, ["secret", "set", "MOCK_KEY"], `${RIGHT}\n`);
    assert.deepEqual((await replied(host, "Back.")).alarms, []);
    assert.deepEqual(lastSent(model).match(/The post has come|Are you there/g), ["The post has come", "Are you there"]);
    assert.deepEqual(await replies(host), ["Back."]);
    assert.ok(!(await everything(host)).includes(RIGHT));
  });

  test(`${kind}: an unknown model is named, and the line is answered once the setting is mended`, async (t) => {
    const model = await StrictModel.start(t, ({ body }) =>
      body.model === "right" ? saying("Back.") : { status: 404, message: `The model ${body.model} does not exist.` },
    );
    const host = await startBot(t, { mock: model.provider(kind, { model: "rihgt" }) });
    await tell(host, "Are you there?");
    await assertShown(host, /The model rihgt does not exist/);
    assert.equal(model.requests.length, 1);

    host.write("insula.toml", host.read("insula.toml").replace("rihgt", "right"));
    await replied(host, "Back.");
    assert.match(lastSent(model), /Are you there/);
  });

  test(`${kind}: a refused request shows the reason, and its line is still in context later`, async (t) => {
    const model = await StrictModel.start(t, () => ({ status: 400, message: "Unsupported value: top_q." }));
    const host = await startBot(t, { mock: model.provider(kind) });
    await tell(host, "First line.");
    await assertShown(host, /400: Unsupported value: top_q/);

    model.script = () => saying("Both.");
    assert.deepEqual(await host.say("Second line."), ["Both."]);
    assert.match(lastSent(model), /First line.*Second line/);
    assert.deepEqual((await host.status()).alarms, []);
  });
}

test("a missing key names its secret, and nothing is sent", async (t) => {
  const model = await StrictModel.start(t);
  const host = await startBot(t, { mock: model.provider("openai-chat", { secret: "MOCK_KEY" }) });
  await tell(host, "Hello.");
  await assertShown(host, /set the secret `MOCK_KEY`/);
  assert.deepEqual(model.requests, []);
});

test("spent credit is not retried, though it comes as 429", async (t) => {
  const model = await StrictModel.start(t, () => ({ status: 429, code: "insufficient_quota", message: "No credit." }));
  const host = await startBot(t, { mock: model.provider("openai-responses") });
  await tell(host, "Hello.");
  await assertShown(host, /No credit/);
  assert.equal(model.requests.length, 1);
});

test("one image that is refused does not block later requests", async (t) => {
  const model = await StrictModel.start(t, ({ body }) =>
    JSON.stringify(body).includes(PIXEL) ? { status: 400, message: "Could not process image." } : saying("Fine."),
  );
  const host = await startBot(t, { mock: model.provider("anthropic") });
  await host.turnWith(await tell(host, "Look.", [{ mime: "image/png", data: PIXEL }]));
  assert.deepEqual(await host.say("And now?"), ["Fine."]);
  const ledger = (await attempts(host)).map((row) => [row.status, row.cause]);
  assert.deepEqual(ledger, [
    [400, null],
    [200, "refused"],
    [200, null],
  ]);
});

test("a redirect is reported, and the key does not follow it", async (t) => {
  const reached = [];
  const elsewhere = await serve(t, (request, response) => response.end(String(reached.push(request.url))));
  const url = await serve(t, (_, response) => response.writeHead(307, { location: `${elsewhere}/moved` }).end());
  const mock = { kind: "openai-chat", base_url: url, model: "m", secret: "MOCK_KEY" };
  const host = await startBot(t, { mock }, { env: { MOCK_KEY: RIGHT } });
  await tell(host, "Hello.");
  await assertShown(host, /redirects to http:\S+\/moved/);
  assert.deepEqual(reached, []);
});
