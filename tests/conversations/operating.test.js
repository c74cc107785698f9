// What the operator sees of conversations and does to them. The parts share one host, and each has its own guests.

import { test } from "node:test";
import { calling, world } from "../support/bot.js";
import { BotWithGuests } from "../support/with-guests.js";
import { NOON } from "../support/time.js";
import { commands } from "./commands.js";
import { money } from "./money.js";
import { routes } from "./routes.js";
import { sleep } from "./sleep.js";

test("operating a bot that has guests", async (t) => {
  const bot = await BotWithGuests.start(t, {
    timezone: NOON,
    provider: { prices: [{ currency: "USD", cached_input: 1, uncached_input: 1, output: 2 }] },
    worlds: { probe: world("trusted", { speaks: true }, { guests: true }) },
  });
  bot.usualAnswer = {
    ...calling("end_turn"),
    usage: { prompt_tokens: 1000, completion_tokens: 500, prompt_tokens_details: { cached_tokens: 0 } },
  };
  for (const part of [routes, commands, money, sleep]) await part(t, bot);
});
