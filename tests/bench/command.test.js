// The benchmark command still runs, at sizes whose figures mean nothing.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { BINARY, ROOT, TOOLS } from "../support/host.js";
import { need } from "../support/needs.js";
import { scratch } from "../support/peers.js";

const SIZES = `--events 600 --rows 50 --appends 100 --repeats 1 --first-starts 0 --messages 1 --calls 100 --tokens 2000
  --quiet-seconds 0 --bots 2 --idle-seconds 0.1 --soak-minutes 0.02
  --sleepers 120 --wakes 110 --conversations 300 --talkers 20`.split(/\s+/);

function bench(...words) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
    execFile(path.join(ROOT, "bench/run"), words, { env: { PATH: process.env.PATH } }, done);
  });
}

/** Gives a work directory that shares the tests' compiled plugins, and a function that runs sections in it. */
function workplace(t) {
  const work = scratch(t);
  fs.mkdirSync(path.join(TOOLS, "cache"), { recursive: true });
  fs.symlinkSync(path.join(TOOLS, "cache"), path.join(work, "cache"));
  const plugins = process.env.INSULA_PLUGINS ? ["--plugins", process.env.INSULA_PLUGINS] : [];
  const run = (only, ...more) => bench("--bin", BINARY, "--work", work, "--only", only, ...plugins, ...SIZES, ...more);
  return { work, run };
}

/** The figures of all sections by their names. Each must be a number. */
function figuresIn({ code, stdout, stderr }) {
  assert.equal(code, 0, stderr);
  const figures = Object.values(JSON.parse(stdout).sections).flatMap((section) => section.figures);
  for (const { work, ours } of figures) assert.ok(Number.isFinite(ours), `${work} is ${ours}`);
  return Object.fromEntries(figures.map((figure) => [figure.work.trim(), figure]));
}

/** Cargo gives it no fixed name. */
function innerProgram() {
  const directory = path.join(ROOT, "target/debug/deps");
  const builds = fs.readdirSync(directory).filter((name) => /^inner-\w+$/.test(name));
  assert.ok(builds.length > 0, "bench/inner is not built: run `cargo build --all-targets`");
  const paths = builds.map((name) => path.join(directory, name));
  return paths.sort((a, b) => fs.statSync(a).mtimeMs - fs.statSync(b).mtimeMs).at(-1);
}

describe("bench/run", { concurrency: 2, skip: process.platform !== "linux" && "it reads /proc" }, () => {
  test("the soak has faults, an upgrade and a handoff", async (t) => {
    const figures = figuresIn(await workplace(t).run("soak", "--json"));
    for (const name of ["Turns", "status 500", "status 429", "cut streams", "Handoffs"]) {
      assert.ok(figures[name].ours > 0, name);
    }
  });

  test("history and calls use the inner program, and a wrong answer fails the run", async (t) => {
    const { work, run } = workplace(t);
    const figures = figuresIn(
      await run("history,calls", "--json", "--inner", process.env.INSULA_INNER ?? innerProgram()),
    );
    assert.deepEqual(figures["A call into a Rust World"].goal, { cost: 10 });
    assert.equal(figures["Search for a rare word"].baseline, undefined);

    const file = path.join(work, "samples/own-600-50/answers/answers.json");
    const answers = JSON.parse(fs.readFileSync(file));
    assert.equal(answers.hits["needle-in-haystack"].length, 5);
    answers.hits["needle-in-haystack"].pop();
    fs.writeFileSync(file, JSON.stringify(answers));
    const { code, stderr } = await run("history");
    assert.equal(code, 1);
    assert.match(stderr, /the answer to events\/grep\?keyword=needle-in-haystack\S* is wrong/);
  });

  test("growth has ten times the rows, and the fleet runs", async (t) => {
    if (!need(t, "sqlite3")) return;
    const figures = figuresIn(await workplace(t).run("growth,fleet", "--json"));
    assert.ok(figures.events.ours >= 6000 && figures.events.baseline < 700);
    assert.ok(figures["Memory (PSS) after a restart"].ours > 0);
  });

  test("bots and guests sleep, and are woken", async (t) => {
    const figures = figuresIn(await workplace(t).run("sleep,guests", "--json"));
    assert.equal(figures["Bots woken in a row"].ours, 110);
    assert.ok(figures["descriptors, at the most"].ours < 1024);
    assert.deepEqual(figures["Memory added for each while asleep"].goal, { limit: 1024 });
  });

  test("a table has the baseline's figure, and says which goals are met", async (t) => {
    const { work, run } = workplace(t);
    const slowAndSmall = { first_start_s: 1, restart_s: 86_400, first_message_ms: 1, idle: { pss_mib: 1 } };
    const printed = { runs: [{ ...slowAndSmall, hooks_agent_ms: { median: 1, p95: 1 } }] };
    const baseline = path.join(work, "baseline");
    fs.writeFileSync(baseline, `#!/bin/sh\necho '${JSON.stringify(printed)}'\n`, { mode: 0o755 });
    const { code, stdout, stderr } = await run("latency", "--openclaw", baseline);
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^Restart until ready .* 86,400,000 ms .* at least 100× +met$/m);
    assert.match(stdout, /^Idle memory .* 1 MiB .* at least 30× +MISSED$/m);
  });

  test("a bad option is named, before anything is built", async () => {
    for (const [words, complaint] of [
      [["--only", "soak,speed"], /--only takes any of history, .* not "speed"/],
      [["--bots", "1.5"], /--bots takes a whole number from 1 to 10000, not "1.5"/],
      [["--cortico", ROOT], /--cortico takes the path of a program/],
      [["--bin", BINARY], /calls needs --inner/],
      [["--fast"], /Unknown option '--fast'/],
    ]) {
      const { code, stderr } = await bench(...words);
      assert.equal(code, 2);
      assert.match(stderr, complaint);
    }
  });
});
