// A plugin runs the programs in its `process` grant, confined to what was approved.

import assert from "node:assert/strict";
import dgram from "node:dgram";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import test from "node:test";
import { seenFromOutside } from "../programs/support/processes.js";
import { GrantedBot } from "../support/granted.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { scratch, webServer } from "../support/peers.js";

const REFUSED = /Permission denied|Read-only file system|No such file|Directory nonexistent/;

const shell = (script, more) => ({ op: "process", program: "sh", arguments: ["-c", script], ...more });

/** A process that is dead but not yet reaped counts as ended. */
function hasEnded(pid) {
  try {
    return /\) [ZX] /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return true;
  }
}

test("a World that runs programs", async (t) => {
  if (!["sh", "env", "cat", "sleep", "setsid", "chmod"].every((program) => need(t, program))) return;
  const [desk, shelf, elsewhere, web] = [scratch(t), scratch(t), scratch(t), await webServer(t)];
  const config = { desk, shelf, programs: ["sh", "env", process.execPath], trusted: ["env"], hosts: [web.address] };
  const bot = await GrantedBot.start(
    t,
    { runner: { config, secrets: { variable: "hush" } } },
    { env: { PATH: process.env.PATH, HOST_ONLY: "not for children" } },
  );
  if ((await bot.world("runner")).grants.some(({ id }) => id.endsWith(":unconfined"))) {
    return t.skip("needs bubblewrap or Landlock");
  }
  const run = (step) => bot.act("runner", step);
  const asked = async () => (await bot.statusWhen("a question", ({ approvals }) => approvals.length > 0)).approvals[0];
  const decide = ({ id }, allow) => bot.post(`approvals/${id}`, { allow });
  const isRefused = ({ stdout, stderr }) => assert.deepEqual([stdout, REFUSED.test(stderr)], ["", true], stderr);
  const familyIn = async (name) => {
    const written = () => fs.existsSync(`${desk}/${name}`) && fs.readFileSync(`${desk}/${name}`, "utf8");
    const ids = await until("the program to start", () => /^(\d+) (\d+)\n$/.exec(written() || ""));
    return seenFromOutside(ids.slice(1), desk);
  };
  const family = (name, more) =>
    shell(`sleep 600 & echo $$ $! > ${name}; echo begun; wait`, { directory: "/folders/desk", ...more });

  await t.test("gets a program's output and exit code", async () => {
    const { stdout, stderr, exit } = await run(
      shell("cat; pwd >&2; exit 3", { input: "fed", directory: "/folders/shelf" }),
    );

    assert.deepEqual([stdout, stderr], ["fed", `${shelf}\n`]);
    assert.match(exit, /Code\(3\)/);
  });

  await t.test("runs only the named programs, and starts them only in its folders", async () => {
    for (const program of ["cat", "./sh"])
      await bot.denied("runner", { op: "process", program }, /not in its .process. grant/);
    await bot.denied("healthy", shell("true"), /process/);
    for (const directory of [elsewhere, "/folders/desk/.."]) {
      assert.match(await bot.refusal("runner", shell("true", { directory })), /^NotFound/);
    }
  });

  await t.test("gives a program a clean environment", async () => {
    const { stdout } = await run({ op: "process", program: "env", environment: { COLOUR: "red" } });

    const variables = Object.fromEntries(
      stdout
        .trim()
        .split("\n")
        .map((line) => line.split("=")),
    );
    const ofTools = ["PWD", "RUSTUP_HOME", "PYTHONUSERBASE"];
    const names = Object.keys(variables).filter((name) => !ofTools.includes(name));
    assert.deepEqual(names.sort(), ["COLOUR", "GIT_CONFIG_SYSTEM", "HOME", "PATH", "TMPDIR"]);
    assert.deepEqual([variables.COLOUR, variables.PATH], ["red", process.env.PATH]);
    for (const name of ["PATH", "LD_PRELOAD"]) {
      await bot.denied("runner", shell("true", { environment: { [name]: desk } }), new RegExp(name));
    }
  });

  await t.test("has a secret put in a variable, for the program that it is meant for", async () => {
    assert.match((await run({ op: "process", program: "env", secrets: ["variable"] })).stdout, /^API_KEY=hush$/m);
    await bot.denied("runner", shell("true", { secrets: ["variable"] }), /not approved/);
    await run({ op: "log", text: "it printed API_KEY=hush" });
    const logged = async () => JSON.stringify(await bot.api("GET", "/logs"));
    await until("the masked line", async () => (await logged()).includes("it printed API_KEY=[masked]"));
    await run({ op: "print", text: "it passes on API_KEY=hush" });
    await until("the masked output", async () => (await logged()).includes("it passes on API_KEY=[masked]"));
  });

  await t.test("cannot read the home, by its path or through a link", async () => {
    fs.symlinkSync(bot.home, path.join(shelf, "link"));
    fs.writeFileSync(path.join(shelf, "open.txt"), "open");

    for (const home of [bot.home, `${shelf}/link`]) isRefused(await run(shell(`cat '${home}/insula.toml'`)));
    assert.equal((await run(shell(`cat '${shelf}/open.txt'`))).stdout, "open");
  });

  await t.test("cannot read the host's environment", async () => {
    isRefused(await run(shell(`cat /proc/${bot.pid}/environ`)));
  });

  await t.test("reaches no UDP or local socket of the host's", async (t) => {
    const socket = path.join(elsewhere, "service.sock");
    const service = net.createServer().listen(socket);
    t.after(() => service.close());

    const udp = dgram.createSocket("udp4").bind(0, "127.0.0.1");
    t.after(() => udp.close());
    await once(udp, "listening");
    const { port } = udp.address();

    for (const attempt of [
      `net.connect("${socket}")`,
      `const udp = dgram.createSocket("udp4"); udp.connect(${port}, "127.0.0.1", () => udp.send("hello")); udp`,
    ]) {
      const script = `${attempt}.on("error", ({ code }) => { console.log(code); process.exit() })`;
      const step = { op: "process", program: process.execPath, arguments: ["-e", script], timeLimitMs: 20_000 };
      assert.match((await run(step)).stdout, /^(EACCES|ENOENT|ECONNREFUSED)\n$/, attempt);
    }
  });

  await t.test("leaves nothing running by leaving its process group", async () => {
    // The run ends only once all that hold its output have ended.
    const { stdout, stderr } = await run(shell("exec 3>&1; (setsid sh -c 'echo free; exec sleep 600' &) | head -n 1"));

    assert.match(stdout + stderr, /^free\n$|Permission denied/);
  });

  await t.test("changes no file's mode at read-only", async () => {
    const file = path.join(shelf, "mode.txt");
    fs.writeFileSync(file, "", { mode: 0o600 });

    isRefused(await run(shell(`chmod 644 '${file}'`, { level: "read-only" })));
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  });

  await t.test("writes nothing at read-only", async () => {
    isRefused(await run(shell(`echo mine > '${desk}/note.txt'`, { level: "read-only" })));

    assert.deepEqual(fs.readdirSync(desk), []);
  });

  await t.test("writes only in its writable folder at workspace-write", async () => {
    for (const folder of [shelf, elsewhere, bot.home]) isRefused(await run(shell(`echo mine > '${folder}/note.txt'`)));
    await run(shell(`echo mine > '${desk}/note.txt'`));

    assert.equal(fs.readFileSync(path.join(desk, "note.txt"), "utf8"), "mine\n");
  });

  await t.test("has no network until the operator allows that", async () => {
    const script = `net.connect(${web.port}, "127.0.0.1", function () { console.log("connected"); this.destroy(); })
      .on("error", ({ code }) => console.log(code))`;
    const step = { op: "process", program: process.execPath, arguments: ["-e", script] };
    assert.equal((await run(step)).stdout, "ECONNREFUSED\n");
    assert.equal(web.connections, 0);

    const running = run({ ...step, network: true });
    await decide(await asked(), true);
    assert.equal((await running).stdout, "connected\n");
  });

  await t.test("waits for a yes to wider access, which shows the command and covers one run", async () => {
    const file = path.join(elsewhere, "wide.txt");
    const step = shell(`echo once >> '${file}'`, { level: "full", reason: "to tidy up" });

    const first = run(step);
    const question = await asked();
    const shown = JSON.parse(question.arguments);
    assert.deepEqual(
      [question.mount, shown.program, shown.arguments, shown.level],
      ["runner", "sh", step.arguments, "full"],
    );
    assert.ok(!fs.existsSync(file));
    await bot.assertHealthy();
    await decide(question, true);
    await first;

    const second = bot.refusal("runner", step);
    await decide(await asked(), false);
    assert.match(await second, /^Denied/);
    assert.equal(fs.readFileSync(file, "utf8"), "once\n");
  });

  await t.test("stays out of the home even at full", async () => {
    const running = run(shell(`cat '${bot.path("insula.toml")}'`, { level: "full" }));
    await decide(await asked(), true);

    isRefused(await running);
  });

  await t.test("has a program and its children ended at the time limit", async () => {
    const running = run(family("timed", { timeLimitMs: 2000 }));
    const pids = await familyIn("timed");

    assert.match((await running).exit, /TimedOut/);
    await until("both to end", () => pids.every(hasEnded));
  });

  await t.test("has a background program and its children ended with the mount", async () => {
    await run(family("behind", { background: true }));
    const pids = await familyIn("behind");
    await run(shell("true"));
    assert.ok(!pids.some(hasEnded));

    await bot.api("DELETE", "/bots/main/worlds/runner");
    await until("both to end", () => pids.every(hasEnded));
  });
});
