import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { Bot, calling, world } from "../support/bot.js";
import { fails, works } from "../support/expect.js";
import { BINARY, until } from "../support/host.js";

const FILE_BYTES = 512 * 1024;

test("the log", async (t) => {
  const worlds = {
    probe: world("plain", { outside: "The tunnel" }),
    other: { ...world("plain"), tool_prefix: "other_" },
  };
  const bot = await Bot.start(t, { worlds });
  const lines = async (...words) => JSON.parse(await works(bot, ["--json", "logs", ...words])).lines;
  const log = (text) => bot.act("probe", { op: "log", text });
  const files = () => fs.readdirSync(bot.path("logs")).filter((name) => name.endsWith(".jsonl"));
  /** The fault in between shows when the host has read each version. */
  const configure = async (table, save = String) => {
    bot.write("insula.toml", "[");
    await bot.problem(/insula\.toml/);
    bot.write("insula.toml", save(`${bot.model.settings()}[logs]\n${table}\n`));
    await bot.problem();
  };

  await t.test("ties a plugin's line to its run, bot, mount, round and call", async () => {
    await bot.turn("One", {});
    await bot.turn("Two", calling("act", { op: "log", text: "Inside a call" }));
    const row = (await bot.rows("tool-log")).find(({ name }) => name === "act");
    const [line, ...others] = await lines("INSIDE A CALL");
    const [{ run }] = await bot.events({ source: "terminal" });
    const ties = {
      level: "warn",
      area: "plugins",
      run,
      bot: "main",
      mount: "probe",
      round: row.round,
      call: "call_m1",
    };
    assert.deepEqual([line, others], [{ id: line.id, ts: line.ts, message: "Inside a call", ...ties }, []]);
    assert.deepEqual(await lines("--call", "call_m1", "--round", `${row.round}`, "--world", "probe"), [line]);
    assert.deepEqual(await lines("--round", `${row.round + 5}`), []);
    assert.match(
      await works(bot, ["logs", "--level", "WARN"]),
      /WARN +main\/probe round=\d+ call=call_m1: Inside a call\n/,
    );
  });

  await t.test("takes levels by area as they are saved, also in UTF-16", async () => {
    assert.deepEqual(await lines("--area", "core", "`act`"), []);
    const asPowerShell = (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", " \r\n")}`, "utf16le");
    await configure('level = "error"\nareas = { core = "debug" }', asPowerShell);
    await bot.turn("Three", calling("act", { op: "log", text: "Too slight" }));
    assert.deepEqual(await lines("Too slight"), []);
    const [call] = await lines("--area", "core", "`act`");
    assert.deepEqual([call.level, call.call], ["debug", "call_m2"]);
    assert.equal((await lines("--round", `${call.round}`, "scripted answered")).length, 1);
  });

  await t.test("names a slip in its settings", async () => {
    bot.write("insula.toml", `${bot.model.settings()}[logs]\nkeep_day = 3\n`);
    await bot.problem(/did you mean `keep_days`/);
    await configure("");
  });

  await t.test("can be followed", async (t) => {
    await log("Followed first");
    const follower = spawn(BINARY, ["--home", bot.home, "logs", "--follow", "Followed"], { env: bot.env });
    t.after(() => follower.kill());
    let printed = "";
    follower.stdout.on("data", (text) => (printed += text));
    await until("the old line", () => printed.includes("first"));
    await log("Passed over");
    await log("Followed second");
    await until("the new line", () => printed.includes("second"));
    assert.match(printed, /^.*Followed first\n.*Followed second\n$/);
  });

  await t.test("rotates, is read across files, and keeps within its size", async () => {
    const steps = Array.from({ length: 50 }, (_, index) => ({ op: "log", text: `Bulk ${index} ${"🙂".repeat(2000)}` }));
    // Together they are more than one World may log in an hour.
    for (const mount of ["probe", "other", "probe"]) await bot.attempt(mount, steps);
    assert.equal(files().length, 3);
    assert.equal((await bot.api("GET", "/logs?text=bulk&limit=1000")).lines.length, 150);
    assert.deepEqual(
      (await lines("Bulk", "-n", "2")).map(({ message }) => message.slice(0, 7)),
      ["Bulk 48", "Bulk 49"],
    );

    await configure("max_mib = 1");
    const sizes = files().map((name) => fs.statSync(bot.path("logs", name)).size);
    assert.ok(sizes.reduce((sum, size) => sum + size) <= 2 * FILE_BYTES, `${sizes}`);
    assert.equal((await lines("Bulk 49")).length, 1);
  });

  await t.test("drops files that are older than keep_days", async () => {
    for (const [id, days] of [
      [1, 4],
      [2, 2],
    ]) {
      const then = new Date(Date.now() - days * 86_400_000);
      bot.write(`logs/insula-${id}.jsonl`, '{"id": 1, "mess');
      fs.utimesSync(bot.path(`logs/insula-${id}.jsonl`), then, then);
    }
    await configure("keep_days = 3");
    assert.deepEqual(
      files().filter((name) => /-\d\./.test(name)),
      ["insula-2.jsonl"],
    );
  });

  await t.test("has each stage of a SIGTERM, and is read with the host stopped", async () => {
    assert.equal(await bot.stop("SIGTERM"), 0);
    const stages = /1\/3: the listeners[^]*The tunnel.*End it by hand[^]*2\/3: the bots[^]*3\/3: the providers/;
    assert.match(bot.output, stages);
    assert.match(await works(bot, ["logs", "-n", "10"]), stages);
    await fails(bot, ["logs", "--follow"], /no host is running/);
  });

  await t.test("tells runs apart, and a clean stop from a kill", async () => {
    await bot.start();
    await log("In the second run");
    await bot.restart("SIGKILL");
    const { runs } = await bot.api("GET", "/runs");
    assert.deepEqual(
      runs.map(({ stopped }) => Boolean(stopped)),
      [false, false, true],
    );
    assert.equal((await lines("--run", runs[1].id, "In the second run")).length, 1);
    assert.deepEqual(await lines("--run", runs[2].id, "In the second run"), []);
  });

  await t.test("says that a second signal ends a slow stop at once", async () => {
    const step = { steps: [{ op: "log", text: "About to hang" }, { op: "hang" }] };
    const cutOff = assert.rejects(bot.call("probe", "act", step));
    await until("the call to begin", () => bot.output.includes("About to hang"));
    const from = bot.output.length;
    process.kill(bot.pid, "SIGTERM");
    await until("the stop to begin", () => bot.output.includes("a second signal", from));
    assert.equal(await bot.stop("SIGTERM"), 1);
    await cutOff;
    await until("the reason", () => bot.output.includes("ended before everything had stopped", from));
  });
});
