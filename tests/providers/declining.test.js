// Answers that come with status 200 and hold none: refusals, filters, and output that ran out during thinking.

import assert from "node:assert/strict";
import test from "node:test";
import { works } from "../support/expect.js";
import { PROTOCOLS, alarm, happen, saying, startBot } from "./support/bots.js";
import { StrictModel } from "./support/strict.js";

const MODERATED = { status: 403, message: "This model requires moderation. Your input was flagged for harassment." };
const FAILURES = [
  ["anthropic", "a refusal", { end: "declined" }, /declined.*refusal: cyber: It could enable harm/],
  ["openai-chat", "a content filter", { end: "declined" }, /declined.*content_filter/],
  ["openai-responses", "a content filter", { end: "declined" }, /declined.*content_filter/],
  ["openrouter", "moderation", MODERATED, /flagged for harassment/],
  ...PROTOCOLS.map((kind) => [kind, "a cut during thinking", { reasoning: "Hm.", end: "length" }, /output limit/]),
];

for (const [name, what, answer, reason] of FAILURES) {
  test(`${name}: ${what} is a failure with its cause, which a fallback mends`, async (t) => {
    const model = await StrictModel.start(t, ({ vendor }) => (vendor === name ? answer : saying("From the spare.")));
    const host = await startBot(t, { mock: model.provider(name), spare: model.provider("gemini") });
    assert.notEqual((await host.cli(["send", "--wait", "Hello."])).code, 0);
    assert.match(await alarm(host, "provider"), reason);
    assert.match(await works(host, ["status"]), reason);

    await works(host, ["provider", "use", "spare", "--fallback"]);
    assert.ok((await host.say("And now?")).includes("From the spare."));
    assert.deepEqual(model.refusals, []);
  });
}

for (const [name, answer] of [
  ["anthropic", { end: "declined" }],
  ["openrouter", MODERATED],
]) {
  test(`${name}: one event that is declined does not mute the bot`, async (t) => {
    const model = await StrictModel.start(t, ({ body }) =>
      JSON.stringify(body).includes("POISON") ? answer : saying("Here."),
    );
    const host = await startBot(t, { mock: model.provider(name) });
    await host.mount("probe");
    await happen(host, "POISON");
    assert.deepEqual(await host.say("Are you there?"), ["Here."]);
    assert.deepEqual(model.refusals, []);
  });
}
