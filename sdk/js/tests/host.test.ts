import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import {
  clock,
  cognition,
  connect,
  defineSettings,
  events,
  exec,
  files,
  history,
  memory,
  mount,
  type ProcessOutput,
  secrets,
  state,
  timers,
} from "insula";
import * as z from "zod";
import { start } from "./support.js";

const bytes = (text: string) => new TextEncoder().encode(text);

test("a limit keeps the newest events unless the filter says otherwise", async () => {
  const host = await start({});

  await host.run(async () => {
    await events.push(["news", "news", "news", "other"].map((kind) => ({ kind, text: "Rain" })));
    const cursors = (found: { cursor: number }[]) => found.map(({ cursor }) => cursor);
    assert.deepEqual(cursors(await history.range({ kind: "news" }, 2)), [2, 3]);
    assert.deepEqual(cursors(await history.grep("rain", { keep: "oldest" }, 0, 2)), [1, 2]);
  });
});

test("events and state are committed together, and a dedupe key stores one event", async () => {
  const host = await start({}, { state: { position: 1, old: true } });
  const event = { kind: "news", text: "Rain", meta: { id: 7 }, dedupeKey: "7" };

  await host.run(async () => {
    assert.deepEqual(await events.push(event, { state: { position: 2, old: undefined } }), {
      cursor: 1,
      duplicate: false,
    });
    assert.deepEqual(await events.push([event]), [{ cursor: 1, duplicate: true }]);
    assert.equal(await state.get("position"), 2);
    assert.equal((await history.grep("rain", { source: "test" }, 0, 10))[0]?.events[0]?.time, host.now);
    assert.equal((await events.drain({ meta: { id: 8 } })).length, 0);
    assert.equal((await events.drain({ meta: { id: 7 } })).length, 1);
    assert.equal(await events.withdraw(1), false);
  });

  assert.deepEqual(host.state, { position: 2 });
  assert.equal(host.events.length, 1);
});

test("a value that the host cannot take is refused with its place", async () => {
  const host = await start();
  const push = (more: object) => host.run(() => events.push({ kind: "a", text: "b", ...more }));

  await assert.rejects(push({ text: 1 }), {
    code: "invalid",
    message: "events.push: events[0].text must be a string, not 1",
  });
  await assert.rejects(push({ trigger: "now" }), /trigger must be one of "piggyback", /);
  await assert.rejects(push({ dedupe_key: "a" }), /cannot have `dedupe_key`; it takes .*dedupeKey/);
  await assert.rejects(push({ meta: { big: 1n } }), /meta cannot be written as JSON/);
  await assert.rejects(push({ origin: "internal" }), { code: "denied" });
  await assert.rejects(
    host.run(() => memory.files()),
    /only a Persona/,
  );
  assert.throws(() => mount.id(), /there is no host/);
});

test("time stands still for the plugin until the test advances it, and timers fire in order", async () => {
  const seen: string[] = [];
  const note = (name: string) => seen.push(`${name} ${new Date().toISOString().slice(14, 19)}`);
  const host = await start({
    start() {
      const ticking = setInterval(note, 2000, "tick");
      setTimeout(() => (clearInterval(ticking), note("first")), 5000);
      setTimeout(note, 5000, "second");
      clearTimeout(setTimeout(note, 1000, "cleared"));
      setTimeout(() => assert.fail("a timer's fault"), 3000);
      AbortSignal.timeout(7000).onabort = () => note("timeout");
    },
  });

  await host.advance(60_000);

  assert.deepEqual(seen, ["tick 00:02", "tick 00:04", "first 00:05", "second 00:05", "timeout 00:07"]);
  assert.match(host.logs[0]?.message ?? "", /a timer's fault/);
  assert.equal(
    host.run(() => Date.now()),
    Date.UTC(2030, 0, 1, 0, 1),
  );
  assert.notEqual(Date.now(), host.now);
});

test("a stored timer is called until it asks for no more, and again after a failure", async () => {
  let calls = 0;
  const host = await start({
    start: () => timers.set({ id: "poll", at: Date.now() + 1000, payload: { n: 1 } }),
    timerDue({ at, payload }) {
      if (++calls === 1) throw new Error("not yet");
      return { events: [{ kind: "poll", text: JSON.stringify(payload) }], again: calls < 3 ? at + 60_000 : undefined };
    },
  });
  const first = host.now;
  assert.equal(host.timers.length, 1);

  await host.advance(3_600_000);

  assert.deepEqual(
    host.events.map(({ text, time }) => `${text} ${time - first}`),
    ['{"n":1} 2000', '{"n":1} 61000'],
  );
  assert.deepEqual(host.timers, []);
});

test("the clock knows the zone and its changes", async () => {
  const host = await start({}, { timeZone: "Europe/Berlin" });
  const at = (month: number, day: number) =>
    host.run(() => clock.fromLocal({ year: 2030, month, day, hour: 2, minute: 30, second: 0 }));

  assert.equal(host.run(() => clock.toLocal(host.now)).offsetSeconds, 3600);
  assert.equal(at(3, 31), Date.UTC(2030, 2, 31, 1, 30));
  assert.equal(at(10, 27), Date.UTC(2030, 9, 27, 0, 30));
  assert.throws(() => at(2, 30), { code: "invalid" });
});

test("settings have their defaults, reach the prompt, and are checked", async () => {
  const settings = defineSettings(z.object({ city: z.string().default("Oslo") }));
  const host = await start({ settings, prompt: "In {{city | town}}.", variables: () => settings.get() });

  assert.equal(await host.prompt(), "In Oslo.");
  await host.configure({ settings: { city: "" } });
  assert.equal(await host.prompt(), "In town.");
  await host.configure({ settings: { city: 5 } });
  await assert.rejects(host.prompt(), /the settings do not fit: city/);
});

test("a secret allows what the manifest declares", async () => {
  const host = await start(
    { secrets: { key: {}, login: { readable: true, writable: true } } },
    { secrets: { key: "k" } },
  );

  await host.run(async () => {
    assert.deepEqual([secrets.isSet("key"), secrets.isSet("login")], [true, false]);
    assert.throws(() => secrets.reveal("key"), { code: "denied" });
    assert.throws(() => secrets.isSet("other"), { code: "denied" });
    await secrets.store("login", "new");
    assert.equal(secrets.reveal("login"), "new");
  });
});

test("a failure of `run` fails the test, and so does a loop that never waits", async () => {
  await assert.rejects(start({ run: () => assert.fail("broken") }), /`run` failed/);

  let goesOn = true;
  const spin = async () => {
    while (goesOn) await new Promise((resolve) => setTimeout(resolve));
  };
  await assert.rejects(start({ run: spin }), /never waits/);
  goesOn = false;
});

test("files stay inside their folders", async (t) => {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "insula-js-"));
  t.after(() => fs.rmSync(directory, { recursive: true }));
  const host = await start({}, { folders: { private: directory, docs: directory } });

  host.run(() => {
    files.write("/private/a.txt", "é");
    assert.equal(files.readText("/folders/docs/a.txt"), "é");
    assert.throws(() => files.remove("/folders/docs/a.txt"), { code: "denied" });
    assert.throws(() => files.list("/private/.."), { code: "denied" });
    assert.throws(() => files.read("/private/b.txt"), { code: "not-found" });
  });
});

test("a test can stand in for any other function of the host", async () => {
  const pieces = [bytes("one\r\ntw"), bytes("o\n\nlast")];
  const outputs: ProcessOutput[] = [
    { type: "stdout", value: bytes("out") },
    { type: "exit", value: { type: "code", value: 3 } },
  ];
  const host = await start(
    {},
    {
      imports: {
        cognition: { think: ({ brief }) => `About ${brief}` },
        tcp: { connect: () => ({ read: () => pieces.shift() }) as never },
        process: { spawn: () => ({ read: () => outputs.shift() }) as never },
      },
    },
  );

  await host.run(async () => {
    assert.equal(await cognition.think({ brief: "tides" }), "About tides");
    const lines = [];
    for await (const line of (await connect({ host: "irc.example", port: 1 })).lines()) lines.push(line);
    assert.deepEqual(lines, ["one", "two", "", "last"]);
    assert.deepEqual(await exec("ls"), { stdout: "out", stderr: "", code: 3, exit: { type: "code", value: 3 } });
  });
});
