// A bot with the Persona `assistant` and a scratch folder as its workspace.

import fs from "node:fs";
import path from "node:path";
import { seenFromOutside } from "../../programs/support/processes.js";
import { Bot, calling } from "../../support/bot.js";
import { until } from "../../support/host.js";
import { scratch } from "../../support/peers.js";

export function scratchFolder(test, files = {}) {
  const folder = scratch(test);
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), content);
  return folder;
}

export function assistant(config = {}) {
  return { plugin: "assistant", config };
}

export function running(command, more = {}) {
  return calling("workspace_run", { command, ...more });
}

export class Assistant extends Bot {
  static async prepare(test, options) {
    const bot = await super.prepare(test, { persona: assistant(), ...options });
    bot.env.PATH = process.env.PATH;
    bot.folder = scratchFolder(test);
    return bot;
  }

  /** Gives undefined, and skips the test, where commands cannot be confined. */
  static async inWorkspace(test, config, options) {
    const bot = await this.start(test, options);
    await bot.mountWorkspace("workspace", config);
    if (await bot.isConfining()) return bot;
    test.skip("needs bubblewrap or Landlock");
    return undefined;
  }

  async isConfining() {
    return !(await this.world("workspace")).grants.some(({ id }) => id.endsWith(":unconfined"));
  }

  mountWorkspace(id, config) {
    return this.mount(id, { plugin: "workspace", config: { folder: this.folder, ...config } });
  }

  file(name) {
    return path.join(this.folder, name);
  }

  /** The text of a file in the workspace, if it is there. */
  content(name) {
    return fs.existsSync(this.file(name)) ? fs.readFileSync(this.file(name), "utf8") : undefined;
  }

  /** Waits for the first of the open `approvals` or `questions`. */
  waiting(kind) {
    return until(`one of the ${kind}`, async () => (await this.status())[kind][0]);
  }

  /** Waits for the end of the turn that took in this event, and gives it. */
  ended(cursor) {
    const took = (turn) => turn.cursors.includes(cursor);
    return until(`the turn with event ${cursor}`, async () => (await this.get("turns")).turns.find(took));
  }

  /** Gives a task, has the model answer so, and gives the ended turn. */
  async task(text, ...answers) {
    this.answer(...answers);
    return this.ended(await this.tell(text));
  }

  /** The results that followed the model's last response, as its latest request has them. */
  get lastResults() {
    const { messages } = this.requests.at(-1);
    const since = messages.slice(messages.findLastIndex(({ tool_calls }) => tool_calls));
    return since.filter(({ role }) => role === "tool").map(({ content }) => content);
  }
}

/** A command that starts a child and a grandchild, writes the three process ids to `name`, and waits. */
export function family(name) {
  return `sh -c 'sleep 600 & echo $PPID $$ $! > ${name}; wait' & wait`;
}

export async function familyOf(bot, name) {
  const ids = await until("the command to start", () => /^(\d+) (\d+) (\d+)\n/.exec(bot.content(name) ?? ""));
  return seenFromOutside(ids.slice(1), bot.folder);
}

/** A process that has ended but not been reaped counts as gone. */
export function isAlive(pid) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
