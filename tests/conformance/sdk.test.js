// The same cases for each SDK's World and Persona. `README.md` describes those.

import test from "node:test";
import { webServer } from "../support/peers.js";
import { concurrency } from "./cases/concurrency.js";
import { conversations } from "./cases/conversations.js";
import { errors } from "./cases/errors.js";
import { outside } from "./cases/outside.js";
import { persona } from "./cases/persona.js";
import { upgrade } from "./cases/upgrade.js";
import { values } from "./cases/values.js";
import { GuestBot, LANGUAGES } from "./guests.js";

for (const language of LANGUAGES) {
  test(`the ${language} SDK`, async (t) => {
    const [bot, server] = [await GuestBot.start(t), await webServer(t)];
    const mount = { config: { server: server.address }, secrets: { key: "open-sesame" } };
    await bot.install(`${language}-world`, "conformance", mount);
    await bot.install(`${language}-persona`, "persona");

    for (const cases of [values, errors, concurrency, outside, persona, conversations, upgrade]) {
      for (const [name, run] of Object.entries(cases)) {
        await t.test(name, async (subtest) => {
          await bot.rest();
          await run({ bot, server, language, t: subtest });
          bot.assertNoRestart();
        });
      }
    }
  });
}
