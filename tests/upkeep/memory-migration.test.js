// Memory's history moves from the git repository of release 0.1.0 into the database.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Release } from "../compatibility/support/releases.js";
import { StoredHome } from "../compatibility/support/stored.js";
import { fails, works } from "../support/expect.js";
import { need } from "../support/needs.js";
import { git, holding } from "./support.js";

const RELEASE = new Release("0.1.0");
const ANSWERS = RELEASE.json("answers.json");
const VERSIONS = ANSWERS["/bots/main/memory/history"].versions;
const IDS = VERSIONS.map(({ id }) => id);

const object = (repository, id) => path.join(repository, "objects", id.slice(0, 2), id.slice(2));
function empty(file) {
  fs.rmSync(file);
  fs.writeFileSync(file, "");
}

/** Each spoils the repository, and says which versions can still be read and what `doctor` tells. */
const CASES = {
  whole: { spoil() {} },
  locked: { spoil: (at) => ["HEAD.lock", "refs/heads/main.lock"].map((lock) => fs.writeFileSync(`${at}/${lock}`, "")) },
  // What the writes after a stale lock left: commits that the branch never moved to.
  stranded: { spoil: (at) => fs.writeFileSync(`${at}/refs/heads/main`, `${IDS[1]}\n`) },
  headless: { spoil: (at) => fs.rmSync(`${at}/HEAD`), told: /HEAD cannot be read/ },
  "empty-ref": { spoil: (at) => empty(`${at}/refs/heads/main`), told: /HEAD cannot be read/ },
  "empty-commit": { spoil: (at) => empty(object(at, IDS[2])), lost: [IDS[2]], told: new RegExp(IDS[2]) },
  "empty-tree": {
    spoil: (at) => empty(object(at, git(at, "rev-parse", `${IDS[3]}^{tree}`).trim())),
    lost: [IDS[3]],
    told: new RegExp(`version ${IDS[3]} cannot be read`),
  },
  "empty-blob": {
    spoil: (at) => empty(object(at, git(at, "rev-parse", `${IDS[3]}:notes/keys.md`).trim())),
    lost: [IDS[3]],
    told: /notes\/keys\.md of the version/,
  },
};

test("Memory's history from 0.1.0", async (t) => {
  if (!need(t, "git")) return;
  const host = StoredHome.unpack(t, RELEASE);
  for (const [name, { spoil }] of Object.entries(CASES)) {
    for (const part of ["memory", "data"]) {
      fs.cpSync(host.path("bots/main", part), host.path("bots", name, part), { recursive: true });
    }
    host.write(`bots/${name}/bot.toml`, 'provider = "offline"\n');
    spoil(host.path("bots", name, "data/memory.git"));
  }
  for (const bot of ["main", "helper", "sleeper", "writer"]) fs.rmSync(host.path("bots", bot), { recursive: true });
  const ids = async (bot) => (await host.api("GET", `/bots/${bot}/memory/history`)).versions.map(({ id }) => id);
  const kept = (bot) => fs.readdirSync(host.path("bots", bot, "data")).filter((name) => /^memory|\.bak$/.test(name));
  await host.open(t);
  const { findings } = JSON.parse((await host.cli(["--json", "doctor"])).stdout);

  for (const [name, { lost = [], told }] of Object.entries(CASES)) {
    await t.test(`${name}: keeps what can be read, tells the rest, and goes on`, async () => {
      const readable = IDS.filter((id) => !lost.includes(id));
      assert.deepEqual(await ids(name), readable);
      assert.equal(await host.api("GET", `/bots/${name}/memory/file?path=gone.md&version=${IDS[1]}`), "Soon deleted.");
      const finding = findings.find(({ subject }) => subject === `Memory's history of ${name}`);
      if (told) assert.match(finding.detail, told);
      else assert.equal(finding, undefined);
      assert.deepEqual(kept(name).sort(), ["bot.sqlite.schema-1.bak", told ? "memory.git.unread" : "memory.git.bak"]);

      await host.use("persona", "memory_write", { path: "new.md", text: "Moved in." }, name);
      assert.deepEqual((await ids(name)).slice(1), readable);
    });
  }

  await t.test("forgetting a file removes the spare copies, and names a repository that was not all read", async () => {
    await works(host, ["--bot", "whole", "memory", "forget", "gone.md"]);
    assert.deepEqual(kept("whole"), []);
    for (const kind of ["transcript", "tool-log", "requests"]) await host.api("DELETE", `/bots/whole/storage/${kind}`);
    assert.deepEqual(holding(host.path("bots/whole"), "Delete gone.md"), []);
    const said = await works(host, ["--bot", "headless", "memory", "forget", "gone.md"]);
    assert.match(said, /memory\.git\.unread may still hold it/);
    assert.deepEqual(kept("headless"), ["memory.git.unread"]);
  });

  await t.test("forgetting that stops at a spare copy can be tried again", async () => {
    const [repository, database] = ["memory.git.bak", "bot.sqlite.schema-1.bak"].map((name) =>
      host.path("bots/stranded/data", name),
    );
    const forget = ["--bot", "stranded", "memory", "forget", "gone.md"];
    // Neither can be removed as the other's kind.
    const swap = () => {
      fs.renameSync(repository, host.path("aside"));
      fs.renameSync(database, repository);
      fs.renameSync(host.path("aside"), database);
    };
    swap();
    await fails(host, forget, /remove this copy/);
    swap();
    await works(host, forget);
    assert.deepEqual(kept("stranded"), []);
  });

  await t.test("a move that was cut short is finished, with no version twice", async () => {
    const before = await ids("locked");
    await host.stop();
    fs.renameSync(host.path("bots/locked/data/memory.git.bak"), host.path("bots/locked/data/memory.git"));
    await host.start();
    assert.deepEqual(await ids("locked"), before);
    assert.ok(kept("locked").includes("memory.git.bak"));
  });
});
