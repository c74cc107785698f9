// Checks what became of the events that a bot's webhook accepted.

import assert from "node:assert/strict";

const PAGE = 1000;

async function storedEvents(host, bot) {
  const events = [];
  for (;;) {
    const older = events.length > 0 ? `&toCursor=${events[0].cursor - 1}` : "";
    const page = (await host.api("GET", `/bots/${bot}/events?source=webhook&limit=${PAGE}${older}`)).events;
    events.unshift(...page);
    if (page.length < PAGE) return events;
  }
}

async function* transcript(host, bot) {
  for (let after = 0; ;) {
    const [page] = Object.values(await host.api("GET", `/bots/${bot}/transcript?limit=${PAGE}&after=${after}`));
    if (page.length === 0) return;
    yield* page;
    after = page.at(-1).id;
  }
}

function assertSame(found, accepted, complaint) {
  const at = accepted.findIndex((item, index) => item !== found[index]);
  assert.ok(at === -1, `${complaint}: "${accepted[at]}" was expected, and "${found[at]}" found`);
  assert.ok(found.length === accepted.length, `${complaint}: ${found.length} in place of ${accepted.length}`);
}

/**
 * Fails unless each of the accepted `{ cursor, text }` is stored, is marked delivered and entered the session once.
 * Gives the numbers of turns and handoffs in the transcript.
 */
export async function audit(host, bot, accepted) {
  assertSame(
    (await storedEvents(host, bot)).map(({ cursor, text, delivery }) => `${cursor} ${text} ${delivery}`),
    accepted.map(({ cursor, text }) => `${cursor} ${text} delivered`),
    `${bot} did not store and deliver what it accepted`,
  );
  const [entered, turns] = [[], new Set()];
  let handoffs = 0;
  for await (const { boundary, carried, record, turn } of transcript(host, bot)) {
    if (boundary === "handoff") handoffs++;
    if (turn) turns.add(turn);
    if (!carried) entered.push(...(record?.events ?? []).filter(({ source }) => source === "webhook"));
  }
  assertSame(
    entered.map(({ cursor }) => cursor).sort((a, b) => a - b),
    accepted.map(({ cursor }) => cursor),
    `${bot}'s transcript does not have each event once`,
  );
  return { turns: turns.size, handoffs };
}
