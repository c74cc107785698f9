import assert from "node:assert/strict";
import { test } from "node:test";
import { isProblem, works } from "../support/expect.js";
import { until } from "../support/host.js";
import { EVENTS, event, imported, jsonLines, message, usageRow } from "./support.js";

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
const picture = (name) => ({ blobs: [{ handle: `log:${name}.png`, mime: "image/png", fallbackText: name }] });

test("retention", async (t) => {
  const { host } = await imported(t, {
    [EVENTS]: jsonLines(
      ...Array.from({ length: 600 }, (_, index) => event(index + 1, { text: "An ancient word." })),
      event(601, { ts: daysAgo(31), ...picture("spare") }),
      event(602, { ts: daysAgo(29), text: "A recent word." }),
      event(603, { source: "terminal", ...picture("waiting") }),
    ),
    ...Object.fromEntries(["spare", "waiting", "session"].map((name) => [`data/media/${name}.png`, name])),
    "data/core-state.json": { lastDeliveredCursor: 602 },
    "data/session-main.jsonl": jsonLines(message("user", "Long ago.", { ts: daysAgo(900), ...picture("session") })),
    "data/usage.jsonl": jsonLines(usageRow()),
  });
  await works(host, ["bot", "pause"]);
  await host.start();
  const settings = host.read("bots/main/bot.toml");
  const retain = (lines, save = String) => host.write("bots/main/bot.toml", save(`${settings}[retention]\n${lines}\n`));
  const cursors = async () => (await host.events({ toCursor: 603 })).map(({ cursor }) => cursor);
  const transcript = async () => JSON.stringify(await host.api("GET", "/bots/main/transcript"));
  const attachments = () =>
    Promise.all(
      ["spare", "waiting", "session"].map(
        async (name) => (await host.request("GET", `/bots/main/attachments/log:${name}.png`)).status,
      ),
    );

  await t.test("deletes nothing by default, or on a setting that is wrong", async () => {
    retain("events_days = 0");
    await host.problem(/line \d+: .*nonzero/);
    assert.equal((await cursors()).length, 603);
  });

  await t.test("deletes old events from the log and the search, but none that waits", async () => {
    const asPowerShell = (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", " \r\n")}`, "utf16le");
    retain("events_days = 30\nattachments_days = 1\ntranscript_days = 30", asPowerShell);
    await until("the old events to go", async () => (await cursors()).length <= 2);
    assert.deepEqual(await cursors(), [602, 603]);
    const { hits } = await host.api("GET", "/bots/main/events/grep?keyword=word.");
    assert.deepEqual(
      hits.map(({ hitCursor }) => hitCursor),
      [602],
    );
  });

  await t.test("leaves the session, the ledger and attachments that were stored lately", async () => {
    await host.stop();
    await host.start();
    assert.match(await transcript(), /Long ago/);
    assert.deepEqual(await attachments(), [200, 200, 200]);
    isProblem(await host.request("DELETE", "/bots/main/storage/usage"), 400, /ledger/);
    assert.equal((await host.api("GET", "/bots/main/usage")).totals.calls, 1);
  });

  await t.test("spares the attachments of the session and of waiting events", async () => {
    assert.deepEqual(await host.api("DELETE", "/bots/main/storage/attachments"), { deleted: 1 });
    assert.deepEqual(await attachments(), [404, 200, 200]);
  });

  await t.test("takes at the next start what the bot no longer needs", async () => {
    await works(host, ["bot", "resume"]);
    await host.say("Hello");
    await works(host, ["bot", "clear"]);
    await host.say("Hello again");
    await host.stop();
    await host.start();
    await until("the old transcript to go", async () => !(await transcript()).includes("Long ago"));
    assert.deepEqual(await cursors(), [602]);
  });
});
