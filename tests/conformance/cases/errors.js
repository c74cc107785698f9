// Whatever goes wrong in a tool is a failed call, and the instance lives on.

import assert from "node:assert/strict";
import { calling } from "../../support/bot.js";
import { results } from "../../support/requests.js";
import { FOREIGN, SHAPES } from "./values.js";

export const errors = {
  async "a tool's own error reaches the model"({ bot }) {
    const result = results(await bot.turn("begin", calling("refuse", { text: FOREIGN })), "refuse").at(-1);

    assert.match(result, /^\[failed/);
    assert.ok(result.includes(FOREIGN), result);
  },

  async "an uncaught exception fails that call alone"({ bot }) {
    const waits = await bot.expectNote("waiting crashed");
    const bystander = bot.answers("wait", { name: "crashed" });
    await waits();

    assert.match(await bot.refuses("crash", { text: "{oops" }), /line 1|JSON|SyntaxError/);

    await bot.answers("signal", { name: "crashed" });
    assert.equal(await bystander, "ok");
    assert.equal(await bot.answers("crash", { text: "{}" }), "ok");
  },

  async "an error of the host can be told by its case, or left to fail the call"({ bot }) {
    assert.equal(await bot.answers("trespass", { caught: true }), "denied");
    assert.match(await bot.refuses("trespass", { caught: false }), /no secret named "absent"/);
  },

  async "arguments that do not fit fail the call, and the error points at them"({ bot }) {
    const misfits = [
      [{ count: undefined }, /count/],
      [{ count: null }, /count|null/],
      [{ count: "three" }, /count|three/],
      [{ count: 1.5 }, /count|1\.5/],
      [{ count: true }, /count|true/],
      [{ loud: "yes" }, /loud|yes/],
      [{ tags: "one" }, /tags|one/],
      [{ tags: [7.7] }, /tags|7\.7/],
      [{ mood: "giddy" }, /mood|giddy/],
      [{ place: { x: 1 } }, /\by\b/],
      [{ note: 7.7 }, /note|7\.7/],
    ];

    for (const [change, cause] of misfits) assert.match(await bot.refuses("shapes", { ...SHAPES, ...change }), cause);
  },
};
