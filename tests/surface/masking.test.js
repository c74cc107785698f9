// What masking must leave alone, and what it may cost. `secrets.test.js` has what it must find.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Bot, world } from "../support/bot.js";
import { HAS_PROC, ticksSpent } from "../support/time.js";

test("ordinary settings stay readable in errors", async (t) => {
  const config = {
    arguments: ["--proxy-bypass", "localhost", "--ssh-key", "~/.ssh/deploy", "mysql://billing:billing@db.test/app"],
    environment: {
      GOOGLE_APPLICATION_CREDENTIALS: "/etc/google/account.json",
      JIRA_PROJECT_KEY: "SUPPORT",
      POSTGRES_PASSWORD: "postgres",
      SERVICE_PASSWORD: "sunshine",
    },
    extra_body: { prompt_cache_key: "insula" },
    headers: { "X-Portkey-Provider": "anthropic" },
  };
  const bot = await Bot.start(t, { worlds: { probe: world("plain", config) } });

  const ordinary = "localhost ~/.ssh/deploy billing /etc/google/account.json SUPPORT postgres insula anthropic";
  const { text } = await bot.attempt("probe", { op: "fail", text: `${ordinary} sunshine` });
  assert.ok(text.includes(`${ordinary} [masked]`), text);
});

const skip = !HAS_PROC && "it reads /proc";

test("thousands of secrets that begin alike do not slow masking down", { skip }, async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("trusted") } });
  const lines = Array.from({ length: 6000 }, (_, index) => `aaaa${String(index).padStart(4, "0")}`);
  await bot.act("probe", { op: "store-secret", name: "login", text: lines.join(" --pw ").slice(0, 60_000) });

  const ticks = await ticksSpent(bot.pid, async () => {
    for (let round = 0; round < 10; round += 1) {
      const { text } = await bot.attempt("probe", { op: "fail", text: `aaaa0017 ${"a".repeat(12_000)}` });
      assert.match(text, /\[masked\] aaaa/);
    }
  });
  assert.ok(ticks < 500, `it took ${ticks / 100} s of the processor`);
});
