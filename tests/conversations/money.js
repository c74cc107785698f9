// What each conversation costs, and a guest's share of the caps. A usual turn takes 1,500 tokens, and costs 0.002.

import assert from "node:assert/strict";
import { calling } from "../support/bot.js";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";

export async function money(t, bot) {
  await t.test("usage is reported by conversation, and for one", async () => {
    for (const text of ["One.", "Two.", "Three."]) await bot.turnIn("hal", text);
    const { totals, byConversation } = await bot.get("usage");
    assert.equal(
      byConversation.reduce((sum, row) => sum + row.calls, 0),
      totals.calls,
    );
    const own = JSON.parse(await works(bot, ["usage", "--conversation", "webhook:hal", "--json"]));
    assert.deepEqual([own.totals.calls, own.totals.cost], [3, 0.006]);
    assert.equal((await bot.in("hal", "GET", "usage/attempts")).attempts.length, 3);

    const rows = await works(bot, ["usage", "--by", "conversation", "--csv"]);
    assert.match(rows, /^conversation,calls,[^]*^webhook:hal,3,3000,0,1500,0\.006000,USD,0$/m);
    assert.match(await works(bot, ["usage", "--by", "conversation"]), /^probe:dee \(=Dee\uFFFD\[2Jmain\) +1 /m);
  });

  await t.test("a guest who has used their share is told once, and the others go on", async () => {
    const reply = { tool: "act", arguments: { op: "push", kind: "probe.told", storeOnly: true } };
    const meta = { "insula:conversation": { key: "ivy" }, "insula:reply": reply };
    const write = (text) => bot.act("probe", { op: "push", text, trigger: "flush", meta });
    const told = () => bot.eventsOf("probe:ivy", { type: "probe.told" });
    await bot.api("PUT", "/bots/main/settings", { budget: { dailyTokens: 10_000_000 } });

    bot.answer({ ...calling("end_turn"), usage: { prompt_tokens: 1000, completion_tokens: 1_000_000 } });
    await bot.settled(await write("A tenth of it all."));
    const requests = bot.requests.length;
    await write("More.");
    await until("the notice", async () => (await told()).length > 0);
    await write("Still more.");
    for (const who of ["hal", "main"]) assert.equal((await bot.turnIn(who, "And I?")).length, 1);
    assert.deepEqual([bot.requests.length, (await told()).length], [requests + 2, 1]);

    await bot.setConversations({ guestSharePercent: 20 });
    await bot.requestWith("Still more.");
    await until("the turn to end", async () => (await bot.row("probe:ivy")).activity === "idle");
  });
}
