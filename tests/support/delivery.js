// Checks what a bot has stored and delivered against what senders were promised.

import assert from "node:assert/strict";

/** `acknowledged` maps each webhook message's text to the cursor that its sender was given. */
export async function assertDeliveredOnce(bot, acknowledged) {
  const stored = (await bot.allEvents()).filter((event) => event.source === "webhook");
  const promised = [...acknowledged].sort(([, a], [, b]) => a - b);
  assert.deepEqual(
    stored.map(({ text, cursor, delivery }) => [text, cursor, delivery]),
    promised.map((pair) => [...pair, "delivered"]),
  );

  const records = (await bot.rows("transcript")).filter((row) => row.record && !row.carried).map((row) => row.record);
  const spans = records.flatMap((record) => record.events ?? []).filter((span) => span.source === "webhook");
  assert.deepEqual(
    spans.map((span) => span.cursor).sort((a, b) => a - b),
    stored.map((event) => event.cursor),
  );
}
