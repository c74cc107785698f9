// Things to undo when a section or the run ends. It stands in for the test that the tests' helpers expect.

import fs from "node:fs";
import path from "node:path";

export class Scope {
  #undo = [];
  #closed;

  after(step) {
    this.#undo.push(step);
  }

  child() {
    const child = new Scope();
    this.after(() => child.close());
    return child;
  }

  /** A new directory in `parent`, removed at the end. */
  directory(parent) {
    fs.mkdirSync(parent, { recursive: true });
    const directory = fs.mkdtempSync(path.join(parent, "scratch-"));
    this.after(() => fs.rmSync(directory, { recursive: true, force: true }));
    return directory;
  }

  close() {
    this.#closed ??= (async () => {
      while (this.#undo.length > 0) await this.#undo.pop()();
    })();
    return this.#closed;
  }
}
