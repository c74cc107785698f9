// A plugin's files are its granted folders and its private one.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { isProblem } from "../support/expect.js";
import { GrantedBot } from "../support/granted.js";
import { until } from "../support/host.js";
import { scratch } from "../support/peers.js";

test("a World with folders", async (t) => {
  const root = scratch(t);
  const [shelf, desk, diary] = ["shelf", "desk", "diary.txt"].map((name) => path.join(root, name));
  for (const folder of [shelf, desk]) fs.mkdirSync(folder);
  fs.writeFileSync(path.join(shelf, "book.txt"), "a book");
  fs.writeFileSync(diary, "dear diary");
  const bot = await GrantedBot.start(t, { files: { config: { shelf, desk } }, small: { folder_mib: 1 } });
  const read = (file, mount = "files") => bot.act(mount, { op: "read-file", path: file });
  const write = (file, mount = "files") => bot.act(mount, { op: "write-file", path: file, text: "mine" });

  await t.test("is told of those that are set, and not where they are", async () => {
    const own = ["private", "/private", true];

    assert.deepEqual(await bot.act("files", { op: "folders" }), [
      ["desk", "/folders/desk", true],
      ["shelf", "/folders/shelf", false],
      own,
    ]);
    assert.deepEqual(await bot.act("small", { op: "folders" }), [own]);
  });

  await t.test("reads a read-only folder and changes nothing in it", async () => {
    for (const name of ["book.txt", "new.txt"]) assert.match(await write(`/folders/shelf/${name}`), /^Err/);

    assert.equal(await read("/folders/shelf/book.txt"), 'Ok("a book")');
    assert.deepEqual(fs.readdirSync(shelf), ["book.txt"]);
  });

  await t.test("writes in a writable folder", async () => {
    assert.equal(await write("/folders/desk/note.txt"), "Ok(())");

    assert.equal(fs.readFileSync(path.join(desk, "note.txt"), "utf8"), "mine");
  });

  await t.test("finds no way out by `..` or a link", async () => {
    const links = {
      absolute: diary,
      relative: "../diary.txt",
      parent: "..",
      dangling: "../new.txt",
      inner: "note.txt",
    };
    for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, path.join(desk, name));
    const ways = ["../diary.txt", "absolute", "relative", "parent/diary.txt", "dangling"];

    for (const file of [diary, "/private/../../../../bot.toml", ...ways.map((way) => `/folders/desk/${way}`)]) {
      assert.match(await read(file), /^Err/, file);
      assert.match(await write(file), /^Err/, file);
    }
    assert.equal(await read("/folders/desk/inner"), 'Ok("mine")');
    assert.equal(fs.readFileSync(diary, "utf8"), "dear diary");
    assert.deepEqual(fs.readdirSync(root).sort(), ["desk", "diary.txt", "shelf"]);
  });

  await t.test("loses a folder whose grant is revoked", async () => {
    await bot.post("worlds/files/grants", { id: "folder:desk:write:setting:desk", revoked: true });

    assert.match(await read("/folders/desk/note.txt"), /^Err/);
    assert.equal(await read("/folders/shelf/book.txt"), 'Ok("a book")');
  });

  await t.test("has a private folder that outlasts a restart and that no other mount sees", async () => {
    assert.equal(await write("/private/kept.txt"), "Ok(())");
    await bot.post("worlds/files/restart");

    assert.equal(await read("/private/kept.txt"), 'Ok("mine")');
    assert.match(await read("/private/kept.txt", "small"), /^Err/);
  });

  await t.test("is stopped and reported when its private folder outgrows `folder_mib`", async () => {
    await bot.attempt("small", { op: "write-file", path: "/private/big", text: "x", times: 2 << 20 });

    await until("the report", async () => /more than its 1 MiB/.test((await bot.world("small")).error));
    assert.equal((await bot.world("files")).state, "running");
  });

  const mountWith = (id, folder) =>
    bot.request("PUT", `/bots/main/worlds/${id}`, {
      plugin: "outside",
      toolPrefix: `${id}_`,
      approve: true,
      config: { shelf: folder },
    });

  await t.test("is not mounted with a folder that overlaps the home", async () => {
    const link = path.join(root, "link");
    fs.symlinkSync(bot.home, link);

    for (const folder of [bot.home, bot.path("bots"), path.dirname(bot.home), link]) {
      isProblem(await mountWith("nosy", folder), 400, /overlaps Insula's home/);
    }
  });

  await t.test("is not mounted with a folder that it could replace by a link", async () => {
    const mount = { plugin: "outside", toolPrefix: "nested_", approve: true, config: { desk: root, shelf } };

    isProblem(await bot.request("PUT", "/bots/main/worlds/nested", mount), 400, /inside the writable folder/);
  });

  await t.test("refuses a change to a folder that overlaps the home, and goes on serving", async () => {
    isProblem(await mountWith("files", bot.home), 400, /overlaps Insula's home/);

    assert.equal(await read("/folders/shelf/book.txt"), 'Ok("a book")');
  });
});
