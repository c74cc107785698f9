// `insula chat` on a terminal.

import assert from "node:assert/strict";
import test from "node:test";
import { calling, companion } from "../support/bot.js";
import { until } from "../support/host.js";
import { newest } from "../support/requests.js";
import { Assistant, family, familyOf, isAlive, running } from "./support/assistant.js";
import { errand } from "./support/errand.js";
import { KEYS, Terminal } from "./support/terminal.js";

test("the chat on a terminal", async (t) => {
  const bot = await Assistant.inWorkspace(t, { level: "workspace-write" });
  const terminal = bot && (await Terminal.open(t, bot));
  if (!terminal) return;
  t.beforeEach(() => terminal.clear());
  const done = async (line, ...answers) => {
    bot.answer(...answers);
    await terminal.enter(line);
    await terminal.shows("(done");
  };

  await t.test("takes a task through an edit, a refusal, a question and an approval, all in order", async () => {
    const { outside, check } = errand(t, bot);
    await terminal.enter("Publish my notes");
    await terminal.shows("Allow it once?");
    await terminal.enter("n");
    await terminal.shows("or /skip.");
    await terminal.enter("2");
    await terminal.shows("Allow it once?", 2);
    await terminal.enter("y");
    await terminal.shows("(done");

    check();
    const seen = terminal.text
      .replaceAll(outside, "OUT")
      .replaceAll(bot.folder, "WORK")
      .replace(/^(● \w+) \{.*$/gm, "$1")
      .replace(/[\d.]+ s\)$/, "TIME)");
    const expected = `> Publish my notes
I will mend it.
● workspace_edit
  │ Replaced 1 in "notes.txt".
● workspace_run
workspace wants to run a command
  Command    sh
  Arguments  ["-c","rm OUT/old.txt"]
  Directory  WORK
  Level      workspace-write -> full
  Network    no
  Background no
  Time limit 110 s
  Its reason To tidy up
Allow it once? Type y or n.
> n
  │ [failed: the operator refused it]
● ask
The bot asks: Under which name?
  1. draft
  2. final
Type a number or your own answer, or /skip.
> 2
  │ The operator answered: final
● workspace_run
workspace wants to run a command
  Command    sh
  Arguments  ["-c","cat notes.txt - > OUT/final.txt"]
  Directory  WORK
  Level      workspace-write -> full
  Network    yes
  Background no
  Time limit 30 s
  Input      signed
  Its reason To publish
Allow it once? Type y or n.
> y
  │ [The command exited with 0.]
Result
• Published as final.txt
(done · 500 tokens in · 35 out · TIME)`;
    assert.equal(seen, expected);
    assert.ok(terminal.raw.includes("\x1b[1mmend\x1b[22m"), "Markdown's bold is the terminal's");
  });

  await t.test("puts each result under its own call", async () => {
    const calls = ["one", "two"].flatMap((word) => running(`echo ${word}`).calls);
    await done("Both", { calls }, { text: "Both ran." });

    assert.match(terminal.text, /echo one"\}\n.*\n {2}│ one\n● .*echo two"\}\n.*\n {2}│ two\nBoth ran\.\n\(done/);
  });

  await t.test("edits a line, and recalls it", async () => {
    await done(["世界x", KEYS.backspace, KEYS.ctrlA, "你好 "].join(""), { text: "Hello." });
    assert.match(newest(bot.requests.at(-1)), /\] 你好 世界$/);
    terminal.clear();
    await done(`${KEYS.up} again`, { text: "Hello." });

    assert.match(newest(bot.requests.at(-1)), /\] 你好 世界 again$/);
    assert.equal(terminal.lines.filter((line) => line === "Hello.").length, 1);
  });

  await t.test("streams text, and on Ctrl-C runs no call of the stopped response", async () => {
    bot.answer(async (_, stream) => {
      stream.call("workspace_write", { path: "unwanted.txt", text: "x" });
      stream.call("workspace_list");
      stream.text("Still thinking\n");
      await stream.closed;
    });
    await terminal.enter("Begin");
    await terminal.shows("Still thinking");
    await terminal.press(KEYS.ctrlC);
    await terminal.shows("(stopped");

    assert.equal(bot.content("unwanted.txt"), undefined);
    assert.match(terminal.text, /● workspace_write.*\n {2}│ \[not executed/);
    assert.equal(terminal.lines.filter((line) => line === "Still thinking").length, 1);
  });

  await t.test("ends a command's whole tree on Ctrl-C", async () => {
    bot.answer(running(family("pids")));
    await terminal.enter("Wait");
    const pids = await familyOf(bot, "pids");
    assert.ok(pids.every(isAlive));
    await terminal.press(KEYS.ctrlC);
    await terminal.shows("(stopped");

    await until("the tree to end", () => !pids.some(isAlive));
  });

  await t.test("tells why it waits to try again, each time, and Ctrl-C ends the wait", async () => {
    const { usualAnswer } = bot;
    // Each try fails, so the turn is still there if a wait ends before the key arrives.
    bot.usualAnswer = { status: 503, error: { message: "busy" } };
    for (let round = 0; round < 2; round++) {
      terminal.clear();
      await terminal.enter("Try");
      await terminal.shows("503: busy");
      await terminal.press(KEYS.ctrlC);
      await terminal.shows("(stopped");
    }
    bot.usualAnswer = usualAnswer;
  });

  await t.test("skips a question, and says when one was answered elsewhere", async () => {
    bot.answer(calling("ask", { question: "First?" }), calling("ask", { question: "Second?" }), { text: "Fine." });
    await terminal.enter("Ask me");
    await terminal.shows("The bot asks: First?");
    await terminal.enter("/skip");
    await terminal.shows("The bot asks: Second?");
    await bot.post(`questions/${(await bot.waiting("questions")).id}`, { text: "yes" });
    await terminal.shows("(done");

    assert.match(terminal.text, /│ The operator skipped/);
    await terminal.shows("answered elsewhere");
  });

  await t.test("cuts output at 4,000 characters, which the model and the store have whole", async () => {
    await done("Count", running("seq 2000"), { text: "Counted." });

    const [whole] = bot.lastResults;
    const shown = terminal.lines.filter((line) => line.startsWith("  │")).map((line) => line.slice(4));
    assert.match(whole, /\n1999\n2000$/);
    assert.equal(shown.join("\n"), `${whole.slice(0, 4000).trimEnd()}\n[cut at 4000 of ${whole.length} characters]`);
    assert.ok(JSON.stringify(await bot.rows("transcript")).includes(JSON.stringify(whole)));
  });

  await t.test("lets no control character through from the model or a World", async () => {
    const marked = (word) => `${word}\x1b]0;title\x07\x1b[2J\x9b2J\b\u202e`;
    bot.answer(
      { text: marked("said"), ...running("cat", { input: marked("fed"), network: true, reason: marked("why") }) },
      calling("ask", { question: marked("asked"), options: [marked("offered")] }),
      calling(marked("named")),
      { text: `\`${marked("code")}\` &#27;[2J` },
    );
    await terminal.enter("Go");
    await terminal.shows("Allow it once?");
    await terminal.enter("y");
    await terminal.shows("or /skip.");
    await terminal.enter("1");
    await terminal.shows("(done");

    for (const word of ["said", "│ fed", "why", "asked", "offered", "code"])
      assert.ok(terminal.text.includes(`${word}\ufffd]0;title`), `${word} in ${terminal.text}`);
    for (const sequence of ["\x1b]", "\x07", "\x1b[2J", "\x9b", "\b", "\u202e"])
      assert.ok(!terminal.raw.includes(sequence), JSON.stringify(sequence));
  });

  await t.test("serves an always-on bot too, whose reply is a call", async () => {
    await bot.mount("persona", companion());
    await bot.rest();
    await done("Hello", { text: "private", ...calling("terminal_send", { text: "Good **day**" }) });

    assert.ok(terminal.lines.includes("Good day"), terminal.text);
    assert.doesNotMatch(terminal.text, /private|terminal_send/);
  });

  await t.test("stays on Ctrl-C when nothing is under way, and leaves on Ctrl-D", async () => {
    await bot.rest();
    await terminal.press(KEYS.ctrlC);
    await terminal.shows("Nothing is under way");
    await terminal.press(KEYS.ctrlD);

    assert.deepEqual(await terminal.exited, [0, null]);
  });
});
