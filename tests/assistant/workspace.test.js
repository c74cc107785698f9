// The World `workspace`: its tools, and how far its commands reach at each level.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { until } from "../support/host.js";
import { serve } from "../support/model.js";
import { Assistant, family, familyOf, isAlive, running, scratchFolder } from "./support/assistant.js";

test("the workspace", async (t) => {
  const bot = await Assistant.inWorkspace(t);
  if (!bot) return;
  const outside = scratchFolder(t, { "far.txt": "far" });
  let visits = 0;
  const server = await serve(t, (_, response) => response.end(`visit ${++visits}`));
  const visit = `bash -c 'exec 3<>/dev/tcp/127.0.0.1/${new URL(server).port} && printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3 && cat <&3'`;
  fs.symlinkSync(bot.home, bot.file("to-home"));
  fs.symlinkSync(outside, bot.file("to-outside"));

  const use = (tool, args) => bot.call("workspace", `workspace_${tool}`, args);
  const run = (command, more) => use("run", { command, ...more });
  const gives = async (call, expected) => assert.deepEqual(await call, { text: expected, failed: false });
  const fails = async (call, pattern) => {
    const { text, failed } = await call;
    assert.ok(failed, text);
    assert.match(text, pattern);
  };
  const decided = async (allow, call) => {
    await bot.post(`approvals/${(await bot.waiting("approvals")).id}`, { allow });
    return call;
  };
  const DENIED = /Permission denied|Read-only file system|No such file|Directory nonexistent/;
  const OFFLINE = /Connection refused/;
  const EXITED = "[The command exited with 0.]";

  for (const [level, writesInside, writesOutside] of [
    [undefined, false, false],
    ["workspace-write", true, false],
    ["full", true, true],
  ]) {
    await t.test(
      `at ${level ?? "read-only, the default,"} holds a command to that, away from home and network`,
      async () => {
        await bot.mountWorkspace("workspace", { level });
        const name = `made-at-${level}`;
        const writes = async (file, expected) => {
          const { text, failed } = await run(`echo x > ${file}`);
          const isThere = fs.existsSync(path.resolve(bot.folder, file));
          assert.deepEqual([isThere, failed, DENIED.test(text)], [expected, !expected, !expected], `${file}: ${text}`);
        };

        const far = run(`cat ${outside}/far.txt`);
        await (writesOutside ? gives(far, `${EXITED}\nfar`) : fails(far, DENIED));
        await writes(name, writesInside);
        await writes(`${outside}/${name}`, writesOutside);
        await writes(`to-outside/linked-${name}`, writesOutside);
        await writes(bot.path(name), false);
        for (const home of [bot.home, "to-home"]) await fails(run(`cat ${home}/insula.toml`), DENIED);
        await fails(run(`ls ${bot.home}`), DENIED);
        await fails(run(visit), OFFLINE);
        assert.equal(visits, 0);
      },
    );
  }

  await t.test("gives wider access to the one call that is approved, and never the home", async () => {
    await bot.mountWorkspace("workspace", {});
    const widest = { level: "full", network: true };

    await fails(decided(false, run(visit, { network: true })), /refused/);
    assert.match((await decided(true, run(visit, { network: true }))).text, /visit 1$/);
    await fails(run(visit), OFFLINE);
    await fails(decided(true, run(`cat ${bot.home}/insula.toml`, widest)), DENIED);
  });

  await t.test("has the network as a setting apart from the level", async () => {
    await bot.mountWorkspace("workspace", { network: true });

    assert.match((await run(visit)).text, /visit \d$/);
    await fails(run("touch online"), DENIED);
  });

  await t.test("at read-only changes a file only with approval", async () => {
    const write = () => use("write", { path: "new/-a b.txt", text: "$(one)\n" });

    await fails(decided(false, write()), /refused/);
    assert.equal(bot.content("new/-a b.txt"), undefined);
    await decided(true, write());
    assert.equal(bot.content("new/-a b.txt"), "$(one)\n");
  });

  await bot.mountWorkspace("workspace", { level: "workspace-write" });

  await t.test("writes, lists, searches, edits and reads files", async () => {
    await use("write", { path: "src/a.txt", text: "one\r\nTwo\r\none\r\n" });

    await gives(use("list", { path: "src" }), "src/a.txt (15 bytes)");
    await gives(use("search", { pattern: "^tw", suffix: ".txt" }), "src/a.txt:2: Two");
    await fails(use("edit", { path: "src/a.txt", old: "one", new: "1" }), /occurs 2 times/);
    await fails(use("edit", { path: "src/a.txt", old: "three", new: "3" }), /is not in/);
    await use("edit", { path: bot.file("src/a.txt"), old: "one\nTwo", new: "1\n2" });
    assert.equal(bot.content("src/a.txt"), "1\r\n2\r\none\r\n");
    await gives(
      use("read", { path: "src/a.txt", line: 2, lines: 1 }),
      "2\t2\n[The file has 3 lines. Go on with line=3.]",
    );
  });

  await t.test("keeps its file tools inside the folder, links included", async () => {
    for (const file of [`${outside}/far.txt`, `../${path.basename(outside)}/far.txt`, "to-outside/far.txt"]) {
      await fails(use("read", { path: file }), /outside the workspace|not permitted/);
      await fails(use("write", { path: file, text: "near" }), /outside the workspace|not permitted/);
    }
    await gives(use("search", { pattern: "^far$|base_url" }), "Nothing.");
    assert.equal(fs.readFileSync(`${outside}/far.txt`, "utf8"), "far");
  });

  await t.test("gives a command its input, its directory and its time limit", async () => {
    await gives(run("cat; pwd", { input: "fed\n", directory: "src" }), `${EXITED}\nfed\n${bot.file("src")}`);
    await fails(run("echo wrong >&2; exit 3"), /exited with 3\.\]\nwrong$/);
    // On a busy machine the limit can come before the command has begun, so it grows until that has.
    let seconds = 1;
    const limited = await until("a command that has begun", async () => {
      const result = await run("echo begun; touch begun; sleep 600", { seconds: seconds++ });
      return fs.existsSync(bot.file("begun")) && result;
    });
    await fails(limited, /at its time limit\.\]\nbegun$/);
    await fails(run("true", { seconds: 111 }), /must run in the background/);
  });

  await t.test("runs a command in the background, and tells the bot when it ends", async () => {
    await gives(run("mkfifo gate; cat gate", { background: true }), "Started as job 1.");
    await gives(use("output", { job: 1 }), "[The command is running.]");
    await until("the pipe", () => fs.existsSync(bot.file("gate")));
    await fs.promises.writeFile(bot.file("gate"), "through");

    await bot.requestWith('Job 1, "mkfifo gate; cat gate", exited with 0.');
    await gives(use("output", { job: 1 }), `${EXITED}\nthrough`);
    await bot.rest();
  });

  await t.test("on Stop ends the trees that the turn began, in the background too", async () => {
    bot.answer(running(family("behind"), { background: true }), running(family("ahead")));
    const cursor = await bot.tell("Start both");
    const pids = [...(await familyOf(bot, "behind")), ...(await familyOf(bot, "ahead"))];
    assert.ok(pids.every(isAlive));
    await bot.post("stop");

    assert.equal((await bot.ended(cursor)).outcome, "stopped");
    await until("both trees to end", () => !pids.some(isAlive));
  });
});
