// The command line.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { calling } from "../support/bot.js";
import { fails, isProblem, works } from "../support/expect.js";
import { BINARY, until } from "../support/host.js";
import { need } from "../support/needs.js";
import { frames, textOf, toolNames } from "../support/requests.js";

/** Runs a command on a pseudo-terminal, and answers its question. Gives the exit code and the screen. */
async function atTerminal(t, script, bot, words, answer) {
  const env = { ...bot.env, SHELL: "/bin/sh", INSULA_HOME: bot.home, PROGRAM: BINARY };
  const child = spawn(script, ["-qefc", `exec "$PROGRAM" ${words}`, "/dev/null"], { env });
  t.after(() => child.kill("SIGKILL"));
  const exited = once(child, "close");
  let screen = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (screen += text));
  if (answer !== undefined) {
    await until("the question", () => screen.includes("[y/N]"));
    child.stdin.write(`${answer}\n`);
  }
  return { code: (await exited)[0], screen };
}

export async function commands(t, bot) {
  const run = (...words) => works(bot, words);
  const json = async (...words) => JSON.parse(await run(...words, "--json"));
  const exists = async (id) => (await bot.request("GET", `/bots/main/conversations/${id}`)).status === 200;

  await t.test("`conversation list` and `show` keep a name from steering the terminal", async () => {
    const meta = { "insula:conversation": { key: "dee", name: "=Dee\u202E\u001b[2J\nmain" } };
    await bot.settled(await bot.act("probe", { op: "push", text: "From Dee \u202E.", trigger: "flush", meta }));
    const listed = await run("conversation", "list", "--search", "=dee");
    assert.match(listed, /^CONVERSATION .*\nprobe:dee +idle +\S+ \S+ +1500 +0\.002000 USD +=Dee\uFFFD\[2Jmain\n$/);
    assert.match(await run("conversation", "show", "probe:dee"), /^Name +=Dee\uFFFD\[2Jmain$[^]*^Tool calls +1$/m);
    assert.equal((await json("conversation", "show", "probe:dee")).name, "=Dee\u202E[2Jmain");

    const [, onward] = /Go on with (\S+)/.exec(await run("conversation", "list", "--limit", "2"));
    assert.equal((await json("conversation", "list", onward)).conversations[0].id, "webhook:cy");
    await fails(bot, ["conversation", "show", "webhook:dee"], /no conversation webhook:dee/);
  });

  await t.test("`events` names a guest's conversation, and narrows to one", async () => {
    assert.match(await run("events", "grep", "From Dee"), /^\d+ \S+ \S+ probe:dee \[probe\] From Dee/);
    assert.match(await run("events", "grep", "From Dee", "--conversation", "main"), /No events match/);
    assert.deepEqual((await json("events", "--conversation", "probe:dee")).events, await bot.eventsOf("probe:dee"));
  });

  await t.test("`conversation pause` holds one guest only, and `send` writes there as the operator", async () => {
    await bot.turnIn("eve", "Hello.");
    await run("conversation", "pause", "webhook:eve");
    const held = await bot.send("eve", "Held back.");
    await bot.turnIn("cy", "Not held.");
    assert.deepEqual(
      [await bot.delivery(held), (await bot.row("eve")).paused, (await bot.status()).paused],
      ["pending", true, false],
    );
    await run("conversation", "resume", "webhook:eve");
    await bot.settled(held);

    await bot.settled((await json("conversation", "send", "webhook:eve", "Be", "brief.")).cursor);
    const request = bot.requests.at(-1);
    assert.match(textOf(request), /Held back[^]*Be brief\./);
    assert.doesNotMatch(frames(request).join(), /Be brief/);
  });

  await t.test("the operator's chat shows nothing of a guest's turn that runs meanwhile", async () => {
    let goOn;
    const guestIsDone = new Promise((resolve) => (goOn = resolve));
    const before = bot.requests.length;
    bot.answer(() => guestIsDone.then(() => calling("terminal_send", { text: "For you." })));
    await run("world", "guests", "terminal", "all");
    const chat = bot.cli(["chat"], "Anything?\n");
    await bot.requestAt(before);
    await bot.callsIn("fay", [
      ["terminal_send", { text: "For Fay." }],
      ["act", { op: "post-question", text: "May Fay?" }],
    ]);
    assert.equal((await bot.eventsOf("fay", { type: "terminal.reply" })).length, 1);
    goOn();
    assert.deepEqual(await chat, { code: 0, stdout: "main: For you.\n", stderr: "" });

    assert.match(await run("question", "list"), /probe, in the conversation webhook:fay, asks: May Fay\?/);
    assert.deepEqual((await bot.api("GET", "/bots/main?conversation=webhook:eve")).questions, []);
    assert.match(await run("status"), /^Guests +\d+ awake$/m);
  });

  await t.test("`world mount --guests` and `world guests` decide who is offered a World's tools", async () => {
    const isOffered = async () => toolNames((await bot.turnIn("eve", "Look."))[0]).includes("history_search");
    assert.equal((await json("world", "mount", "--guests", "history", "--approve")).guests, true);
    assert.equal((await bot.mount("history")).guests, true);
    assert.equal(await isOffered(), true);
    assert.match(await run("world", "guests", "history", "default"), /offered to no guests/);
    assert.equal((await bot.world("history")).guests, null);
    assert.equal(await isOffered(), false);
  });

  await t.test("a link sends new events to the other conversation, until it is undone", async () => {
    await bot.turnIn("gus", "I am Gus.");
    await bot.turnIn("gus-at-work", "I am at work.");
    assert.equal((await json("conversation", "link", "webhook:gus-at-work", "webhook:gus")).linkedTo, "webhook:gus");
    assert.deepEqual((await bot.row("gus")).linked, ["webhook:gus-at-work"]);
    const linked = textOf((await bot.turnIn("gus-at-work", "Me again."))[0]);
    assert.match(linked, /I am Gus[^]*Me again/);
    assert.doesNotMatch(linked, /I am at work/);
    for (const [from, into] of [
      ["webhook:gus", "webhook:gus"],
      ["main", "webhook:gus"],
    ]) {
      isProblem(await bot.request("PUT", `/bots/main/conversations/${from}/link`, { into }), 400);
    }

    await run("conversation", "unlink", "webhook:gus-at-work");
    const apart = textOf((await bot.turnIn("gus-at-work", "Apart."))[0]);
    assert.match(apart, /I am at work/);
    assert.doesNotMatch(apart, /I am Gus|Me again/);
  });

  await t.test("`conversation export` gives what is held of one person, and of nobody else", async () => {
    await bot.api("PUT", "/bots/main/conversations/webhook:gus-at-work/link", { into: "webhook:gus" });
    await bot.in("gus", "PUT", "memory/file?path=gus.md", "Gus likes \u202Eplums.");
    const printed = await run("conversation", "export", "webhook:gus");
    assert.doesNotMatch(printed, /\u202E|Hello from|Held back|For you/);
    for (const held of ["I am Gus.", "I am at work.", "gus.md", String.raw`likes \u202eplums`])
      assert.ok(printed.includes(held), held);
    assert.equal(typeof JSON.parse(printed), "object");
    const { headers } = await bot.request("GET", "/bots/main/conversations/webhook:gus/export");
    assert.equal(headers.get("content-disposition"), 'attachment; filename="webhook-gus.json"');
  });

  await t.test("`conversation forget` erases the person for a script, and sums of cost stay", async () => {
    const { totals } = await bot.get("usage");
    assert.deepEqual((await json("conversation", "forget", "webhook:gus")).forgotten.sort(), [
      "webhook:gus",
      "webhook:gus-at-work",
    ]);
    assert.deepEqual([await exists("webhook:gus"), (await bot.get("events/grep?keyword=Gus")).hits], [false, []]);
    const after = await bot.get("usage");
    assert.deepEqual([after.totals, after.byConversation.find(({ key }) => key === "erased").calls], [totals, 4]);
    const { attempts } = await bot.get("usage/attempts?limit=1");
    assert.deepEqual([attempts[0].conversation, attempts[0].erased], [null, true]);
    assert.doesNotMatch(JSON.stringify(await bot.turnIn("gus", "Do you know me?")), /I am Gus|plums/);
  });

  await t.test("at a terminal, `conversation forget` asks first unless it is given --yes", async (t) => {
    const script = need(t, "script");
    if (!script) return;
    const refused = await atTerminal(t, script, bot, "conversation forget webhook:gus", "");
    assert.match(refused.screen, /Events +\d+[^]*nothing was erased/);
    assert.deepEqual([refused.code, await exists("webhook:gus")], [1, true]);
    assert.equal((await atTerminal(t, script, bot, "conversation forget webhook:gus", "y")).code, 0);
    assert.equal((await atTerminal(t, script, bot, "conversation forget webhook:fay --yes")).code, 0);
    assert.deepEqual([await exists("webhook:gus"), await exists("webhook:fay")], [false, false]);
    assert.deepEqual((await bot.status()).questions, []);
  });
}
