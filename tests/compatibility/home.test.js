import assert from "node:assert/strict";
import { test } from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { assertPaired, results, textOf } from "../support/requests.js";
import { differences } from "./support/differences.js";
import { releases } from "./support/releases.js";
import { StoredHome } from "./support/stored.js";

async function assertSameAnswers(host, release, isStored = () => true) {
  assert.deepEqual((await host.api("GET", "/host")).problems, []);
  const found = [];
  for (const [route, recorded] of Object.entries(release.json("answers.json"))) {
    if (isStored(route)) found.push(...differences(recorded, await host.answer(route), `${route} `));
  }
  assert.deepEqual(found, []);
}

async function goesOn(t, host) {
  const get = (route) => host.api("GET", `/bots/main/${route}`);
  const requestWith = (text) =>
    until(text, () => host.model.requests.find((request) => textOf(request).includes(text)));

  await t.test("all that it holds is the conversation `main`", async () => {
    const { conversations } = await get("conversations");
    assert.deepEqual(
      conversations.map(({ id, paused }) => [id, paused]),
      [["main", true]],
    );
    const [events, { entries }, { attempts }] = [
      await host.events(),
      await get("transcript"),
      await get("usage/attempts"),
    ];
    assert.deepEqual(new Set([...events, ...attempts].map((row) => row.conversation)), new Set(["main"]));
    assert.deepEqual((await host.events({ conversation: "main" })).slice(0, events.length), events);
    assert.deepEqual((await get("transcript?conversation=main")).entries, entries);
    const { byConversation, totals } = await get("usage");
    assert.deepEqual(
      byConversation.map(({ key, calls }) => [key, calls]),
      [["main", totals.calls]],
    );
    assert.equal(conversations[0].tokens, totals.promptTokens + totals.completionTokens);
  });

  await t.test("a plugin finds its state, attachment, dedupe key, secret and folder", async () => {
    const kept = String.raw`("a value", "not much of a picture", true, "made-up \"login\"", Some("a private note"))`;
    assert.equal(await host.use("witness", "w_recall"), kept);
  });

  await t.test("the overdue timer rings once, and the others stay", async () => {
    const rung = () => host.events({ type: "witness.timer" });
    await until("the timer", async () => (await rung()).length > 0);
    assert.deepEqual(
      (await rung()).map(({ text }) => text),
      ['"overdue"'],
    );
    const far = (await get("timers")).timers.find(({ id }) => id === "far");
    assert.deepEqual([far.mount, far.at, far.payload], ["witness", Date.UTC(2200, 0), '"far off"']);
    assert.match(await host.use("persona", "alarm_list"), /2199-01-01 09:00.*Wind the clock/);
  });

  await t.test("the posted question is open, or has run out of time", () =>
    until("the question", async () => {
      const texts = [...(await host.status()).questions, ...(await host.events({ type: "question.closed" }))];
      return texts.some(({ text }) => text.includes("Which colour next year?"));
    }),
  );

  await t.test("waiting events join the old session, once", async () => {
    const [parcel] = await host.events({ source: "hook" });
    assert.equal(await host.hook({ text: "The same parcel.", id: "parcel" }), parcel.cursor);
    await host.api("POST", "/bots/main/resume");
    await host.turnWith(parcel.cursor);
    await host.say("Anything new?");

    const request = await requestWith("Anything new?");
    assertPaired(request);
    for (const text of ["A parcel waits", "A lighthouse, 灯塔", "A candidate's source.", "The lamp is green."]) {
      assert.equal(textOf(request).split(text).length, 2, text);
    }
    assert.match(textOf(request), /under the fern/);
    assert.match(textOf(request, "system"), /The operator calls the witness calm\./);
    // The recorded file only claims to be a picture, so it is read, and the model is told so.
    const [, handle] = /\[the picture (log:\w+) is not shown: only PNG/.exec(textOf(request));
    assert.equal(await host.api("GET", `/bots/main/attachments/${handle}`), "not much of a lamp");
    assert.deepEqual([request.temperature, request.seed], [0.5, 7]);
  });

  await t.test("a new guest finds neither the old session nor the old Memory", async () => {
    await host.hook({ text: "I am new here.", conversation: "new", trigger: "flush" });
    const request = await requestWith("I am new here.");
    assert.doesNotMatch(JSON.stringify(request), /under the fern|A parcel waits|notes\/keys\.md/);
  });

  await t.test("a call that was under way is closed and not run again", async () => {
    const request = await requestWith("Ask me.");
    assertPaired(request);
    assert.equal(results(request, "ask").length, 1);
    assert.deepEqual((await host.status("helper")).questions, []);
  });

  await t.test("a request that was under way is counted, and made again", async () => {
    const outcomes = async () =>
      (await host.api("GET", "/bots/writer/usage/attempts")).attempts.map((row) => row.outcome);
    await until("the second attempt", async () => (await outcomes()).includes("completed"));
    assert.equal((await outcomes())[0], "aborted");
  });

  await t.test("the sleeping bot wakes, and is told once that it slept", async () => {
    assert.equal((await host.say("Good morning.", "sleeper")).length, 1);
    // Whether its time is up or the operator woke it, the Persona knows of the sleep only from the stored gate.
    assert.equal((await host.events({ type: "persona.woke" }, "sleeper")).length, 1);
  });

  await t.test("Memory's history goes on, and back", async () => {
    const { versions } = await get("memory/history?path=notes/keys.md");
    const [latest] = (await get("memory/history")).versions;
    await works(host, ["--bot", "main", "memory", "restore", versions.at(-1).id, "notes/keys.md"]);
    assert.equal(host.read("bots/main/memory/notes/keys.md").trim(), "The key is under the fern.");
    assert.equal((await get("memory/history")).versions[0].parent, latest.id);
  });

  await t.test("the plugin can be rolled back to the version that was kept", async () => {
    const { version, state } = await host.api("POST", "/bots/main/worlds/witness/rollback");
    assert.deepEqual([version, state], ["1.0.0", "running"]);
  });
}

for (const release of releases()) {
  test(`the home that ${release.version} was killed in`, async (t) => {
    const host = await StoredHome.unpack(t, release).open(t);
    await t.test("gives the same answers", () => assertSameAnswers(host, release));
    await goesOn(t, host);
  });

  test(`the backup that ${release.version} made`, async (t) => {
    const host = await (await StoredHome.restore(t, release)).open(t);
    const isBackedUp = (route) => !route.startsWith("/logs");
    await t.test("gives the same answers", () => assertSameAnswers(host, release, isBackedUp));
    await goesOn(t, host);
  });
}
