// One task, for each client: it edits a file, is refused a command, asks, has a command approved, and finishes.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { calling } from "../../support/bot.js";
import { results } from "../../support/requests.js";
import { running, scratchFolder } from "./assistant.js";

/** Scripts the model of a bot at `workspace-write`. Gives the folder outside, and a check of all that came of it. */
export function errand(test, bot) {
  const outside = scratchFolder(test, { "old.txt": "kept" });
  fs.writeFileSync(bot.file("notes.txt"), "teh plan\n");
  const usage = { prompt_tokens: 100, completion_tokens: 7 };
  const steps = [
    { text: "I will **mend** it.", ...calling("workspace_edit", { path: "notes.txt", old: "teh", new: "the" }) },
    running(`rm ${outside}/old.txt`, { level: "full", reason: "To tidy up" }),
    calling("ask", { question: "Under which name?", options: ["draft", "final"] }),
    running(`cat notes.txt - > ${outside}/final.txt`, {
      ...{ level: "full", network: true, input: "signed", seconds: 30 },
      reason: "To publish",
    }),
    { text: "# Result\n- Published as `final.txt`" },
  ];
  bot.answer(...steps.map((step) => ({ ...step, usage })));
  const check = () => {
    const read = (name) => fs.readFileSync(path.join(outside, name), "utf8");
    assert.equal(bot.content("notes.txt"), "the plan\n");
    assert.deepEqual([read("old.txt"), read("final.txt")], ["kept", "the plan\nsigned"]);
    assert.match(results(bot.requests.at(-1), "workspace_run")[0], /the operator refused it/);
    assert.deepEqual(results(bot.requests.at(-1), "ask"), ["The operator answered: final"]);
  };
  return { outside, check };
}
