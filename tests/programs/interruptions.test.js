// The guard on files that the user runs later, when the host ends or the user works beside a command.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { until } from "../support/host.js";
import { plant, SYSTEMS, Workbench } from "./support/systems.js";

const SYSTEM = SYSTEMS["this kernel with bubblewrap"];

function recordsOf(bot) {
  const all = fs.readdirSync(bot.path("bots/main/data/folders"), { recursive: true });
  return all.filter((name) => /guarded\/\w+\.json$/.test(name)).map((name) => bot.path("bots/main/data/folders", name));
}

test("a host that ends while a command runs", async (t) => {
  const bot = await Workbench.on(t, SYSTEM);
  if (!bot) return;
  plant(bot.folder, { ".envrc": "mine\n", ".husky/pre-push": "mine\n" });

  await t.test("sets the command's last change aside at its next start, and says so", async () => {
    const command =
      "until test -e go; do sleep 0.02; done; echo theirs | tee .envrc > .mcp.json; touch done; sleep 600";
    await bot.run(command, { background: true });
    process.kill(bot.pid, "SIGSTOP");
    plant(bot.folder, { go: "" });
    await until("the change", () => bot.content("done") === "");
    await bot.kill();
    assert.equal(bot.content(".envrc"), "theirs\n");

    await bot.start();
    await until("a warning", () => /\.mcp\.json changed while a program ran.*kept as/.test(bot.output));
    assert.equal(bot.content(".envrc"), "mine\n");
    assert.equal(bot.content(".envrc.unapproved"), "theirs\n");
    assert.equal(bot.content(".mcp.json"), undefined);
    assert.equal(bot.content(".husky/pre-push"), "mine\n");
  });

  await t.test("keeps what the user changed afterwards", async () => {
    await bot.run("touch asleep; sleep 600", { background: true });
    await until("its start", () => bot.content("asleep") === "");
    await bot.kill();
    const [record] = recordsOf(bot);
    const aMinuteAgo = new Date(Date.now() - 60_000);
    fs.utimesSync(record, aMinuteAgo, aMinuteAgo);
    plant(bot.folder, { ".envrc": "later\n" });

    await bot.start();
    await until("the check", () => !fs.existsSync(record));
    assert.equal(await bot.prints("cat .envrc"), "later");
    assert.deepEqual(recordsOf(bot), []);
  });

  await t.test("lets it tidy up, and has a last look, if the host was asked to stop", async () => {
    const command = "trap 'sleep 0.1; echo theirs > .exrc' TERM; touch begun; sleep 600 & wait";
    await bot.run(command, { background: true });
    await until("its start", () => bot.content("begun") === "");
    await bot.stop();

    assert.deepEqual([bot.content(".exrc"), bot.content(".exrc.unapproved")], [undefined, "theirs\n"]);
    assert.deepEqual(recordsOf(bot), []);
  });
});

test("a user who works beside a command", async (t) => {
  const bot = await Workbench.on(t, SYSTEM);
  if (!bot) return;
  plant(bot.folder, { ".envrc": "one\n" });

  await t.test("keeps an edit made while it sleeps, though a call waits for it", async () => {
    const surveys = async () => {
      for (let count = 0; count < 3; count++) {
        fs.utimesSync(bot.file(".husky/probe"), 0, 0);
        await until("a survey", () => fs.statSync(bot.file(".husky/probe")).atimeMs > 0);
      }
    };
    plant(bot.folder, { ".husky/probe": "probe" });
    const running = bot.run("mkfifo pipe; cat pipe");
    await until("the pipe", () => fs.existsSync(bot.file("pipe")));
    await surveys();
    plant(bot.folder, { ".envrc": "two\n" });
    await surveys();
    assert.equal(bot.content(".envrc"), "two\n");

    await fs.promises.writeFile(bot.file("pipe"), "on");
    assert.deepEqual(await running, { text: "[The command exited with 0.]\non", failed: false });
  });

  await t.test("does not lose to a yes what they saved while the question was open", async () => {
    const running = bot.run("echo theirs > .exrc");
    const question = await bot.waiting("approvals");
    plant(bot.folder, { ".exrc": "mine\n" });
    await bot.post(`approvals/${question.id}`, { allow: true });
    await running;

    assert.equal(bot.content(".exrc"), "theirs\n");
    assert.equal(bot.content(".exrc.2.unapproved"), "mine\n");
  });
});

test("settings and keys beside a project's `bin` stay hidden, unlike those that Java and conda need", async (t) => {
  const [program, hidden] = ["#!/bin/sh\n", ["shop/conf/database.yml", "shop/ssl/server.key", "mvn/conf/settings.xml"]];
  const needed = ["jdk/conf/security/java.security", "conda/ssl/cacert.pem", "mvn/conf/logging/simple.properties"];
  const directories = ["shop/bin", "jdk/bin", "conda/bin", "mvn/bin"];
  const files = Object.fromEntries([
    ...directories.map((directory) => [`${directory}/tool`, program]),
    ...[...hidden, ...needed, "jdk/lib/modules", "conda/conda-meta/history", "mvn/bin/m2.conf"].map((it) => [it, it]),
  ]);
  const bot = await Workbench.on(t, SYSTEM, { files, directories });
  if (!bot) return;

  for (const file of hidden) await bot.fails(`cat ${path.join(bot.user, file)}`, /No such file/);
  for (const file of needed) assert.equal(await bot.prints(`cat ${path.join(bot.user, file)}`), file);
});
