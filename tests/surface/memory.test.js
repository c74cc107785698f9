import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, isProblem, works } from "../support/expect.js";
import { Host } from "../support/host.js";

test("Memory, from outside", async (t) => {
  const host = await Host.start(t);
  const route = "/bots/main/memory";
  const paths = async () => (await host.api("GET", route)).files.map(({ path }) => path);
  const write = (path, text) => host.say(`/tool memory_write ${JSON.stringify({ path, text })}`);
  const newest = async () => (await host.api("GET", `${route}/history?limit=1`)).versions[0].id;
  await write("plan.md", "First thoughts");
  const first = await newest();
  await write("plan.md", "Second thoughts");
  await write("later.md", "Made later");

  await t.test("is listed, and read as it is and as it was", async () => {
    assert.deepEqual(await paths(), ["CONSTITUTION.md", "later.md", "plan.md"]);
    assert.equal(await host.api("GET", `${route}/file?path=plan.md`), "Second thoughts");
    assert.equal(await host.api("GET", `${route}/file?path=plan.md&version=${first}`), "First thoughts");
    assert.match(await works(host, ["memory", "history"]), /later\.md\n.*plan\.md\n.*plan\.md\n/);
  });

  await t.test("does not reach beyond its directory", async () => {
    isProblem(await host.request("GET", `${route}/file?path=../bot.toml`), 400);
  });

  await t.test("refuses a name that is too long as a bad request", async () => {
    const long = "n".repeat(300);
    for (const path of [long, `new/${long}`, `${long}/inside.md`]) {
      for (const method of ["GET", "PUT", "DELETE"]) {
        const answer = await host.request(method, `${route}/file?path=${path}`, method === "PUT" ? "text" : undefined);
        // With no folder `new`, the name in it is never looked at.
        if (path.startsWith("new") && method !== "PUT") isProblem(answer, 404);
        else isProblem(answer, 400, /255 bytes/);
      }
    }
  });

  await t.test("has one file restored, or all, and a restore can be undone", async () => {
    const before = await newest();
    await works(host, ["memory", "restore", first.slice(0, 10), "plan.md"]);
    assert.equal(host.read("bots/main/memory/plan.md"), "First thoughts");
    assert.ok((await paths()).includes("later.md"));
    await works(host, ["memory", "restore", first]);
    assert.ok(!(await paths()).includes("later.md"));
    await works(host, ["memory", "restore", before]);
    assert.equal(host.read("bots/main/memory/later.md"), "Made later");
    await fails(host, ["memory", "restore", "0123456789"], /0123456789/);
  });
});
