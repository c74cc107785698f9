// The right answers to the history's queries, from a plain reading of the sample's files.

import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { ABSENT_WORD, RARE_WORD, SENDER } from "./sample.js";

async function* objectsIn(file) {
  for await (const line of readline.createInterface(fs.createReadStream(file))) if (line) yield JSON.parse(line);
}

/** Gives the cursors of the sender's events and of each word's, and `[calls, promptTokens]` for each day. */
export async function answersFor(sample) {
  const answers = { sender: [], hits: { [RARE_WORD]: [], [ABSENT_WORD]: [] }, days: {} };
  const runs = path.join(sample, "data/runs");
  for (const run of fs.readdirSync(runs).sort()) {
    for await (const { cursor, senderKey, text } of objectsIn(path.join(runs, run, "events.jsonl"))) {
      if (senderKey === SENDER) answers.sender.push(cursor);
      for (const word of [RARE_WORD, ABSENT_WORD])
        if (text.toLowerCase().includes(word)) answers.hits[word].push(cursor);
    }
  }
  for await (const { ts, promptTokens } of objectsIn(path.join(sample, "data/usage.jsonl"))) {
    const day = (answers.days[ts.slice(0, 10)] ??= [0, 0]);
    day[0] += 1;
    day[1] += promptTokens;
  }
  return answers;
}
