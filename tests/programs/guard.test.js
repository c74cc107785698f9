// A change to what the user later runs unconfined waits for the operator.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { need } from "../support/needs.js";
import { plant, SYSTEMS, Workbench } from "./support/systems.js";

const HOOK = "#!/bin/sh\necho mine\n";

for (const name of ["this kernel with bubblewrap", "Ubuntu 24.04 as installed"]) {
  test(`what the user runs later, on ${name}`, async (t) => {
    const bot = need(t, "git") && (await Workbench.on(t, SYSTEMS[name]));
    if (!bot) return;
    const git = (words) =>
      execFileSync("sh", ["-c", words], { cwd: bot.folder, env: { PATH: process.env.PATH, HOME: bot.user } });
    plant(bot.user, { ".gitconfig": "[user]\nname = A\nemail = a@example.com\n[protocol.file]\nallow = always\n" });
    git(`git init -q ~/library && git -C ~/library commit -q --allow-empty -m One
      git init -q . && git submodule -q add ~/library library && git commit -q -m One && git worktree add -q tree
      git config include.path ../shared.conf && git config --add include.path ../settings/git.conf
      git -C library config core.hooksPath scripts`);
    plant(bot.folder, {
      ".git/hooks/pre-push": HOOK,
      ".git/hooks/post-merge": { link: "../../tools/merged" },
      "tools/merged": HOOK,
    });

    /** Answers the question about a call, and gives the files that it named, by their paths in the folder. */
    const answer = async (allow) => {
      const question = await bot.waiting("approvals");
      await bot.post(`approvals/${question.id}`, { allow });
      const { files } = JSON.parse(question.arguments);
      return Object.fromEntries(files.map(({ path, text }) => [path.slice(bot.folder.length + 1), text]));
    };
    const isUndone = async (file, call) => {
      const before = bot.content(file);
      const result = call();
      await bot.waiting("approvals");
      assert.equal(bot.content(file), before, `${file}, while the question is open`);
      assert.deepEqual(Object.keys(await answer(false)), [file]);
      const { text, failed } = await result;
      assert.ok(failed, text);
      assert.match(text, /was undone.*refused.*kept as/);
      assert.equal(bot.content(file), before, file);
    };

    await t.test("everyday work with git asks nothing", async () => {
      await bot.prints(`set -e; echo one > a.txt; git add a.txt; git commit -qm Two; git checkout -qb topic
        git remote add origin git@example.com:a/b.git; git config user.email b@example.com; git config pull.rebase true
        git init -q later; git clone -q . copy; git worktree add -q second; git -C copy push -qu origin HEAD:pushed
        mkdir -p src/hooks node_modules/a/.vscode; touch src/hooks/use.js src/config node_modules/a/.vscode/tasks.json
        rm -rf copy`);
    });

    await t.test("a command's change is undone unless the operator allows it", async () => {
      const adding = (file) => [file, `mkdir -p $(dirname ${file}) && echo '# theirs' >> ${file}`];
      for (const [file, command] of [
        ...[".git/hooks/pre-commit", ".git/hooks/pre-push", ".git/modules/library/hooks/post-checkout"].map(adding),
        ...["later/.git/hooks/pre-commit", "tools/merged", "shared.conf", "library/scripts/pre-commit"].map(adding),
        ...[".husky/pre-commit", ".envrc", "src/.vscode/tasks.json", ".mcp.json"].map(adding),
        [".git/config", "git config core.fsmonitor 'echo theirs'"],
        [".git/config", "git config core.hooksPath ."],
        [".git/config", "git remote add near $HOME/repository"],
        [".git/config", "ln .git/config other-name && echo '[alias] st = !true' >> other-name"],
        [".git/modules/library/config", "git -C library config core.pager 'echo theirs'"],
        [".git/worktrees/tree/config.worktree", "git config -f .git/worktrees/tree/config.worktree core.editor ed"],
        ["settings", "ln -s $HOME settings"],
        [".git/commondir", "echo $HOME > .git/commondir"],
        ["tree/.git", "echo gitdir: $HOME/repository > tree/.git"],
        ["new/.git/hooks/pre-commit", "git init -q new && touch new/.git/hooks/pre-commit && chmod 500 new/.git/hooks"],
        ["plain/config", "git init -q --bare plain && git -C plain config core.fsmonitor 'echo theirs'"],
      ]) {
        await isUndone(file, () => bot.run(command));
      }
      assert.equal(fs.statSync(bot.file(".git/hooks/pre-push")).mode & 0o777, 0o755);
      assert.equal(bot.content(".git/hooks/pre-push.unapproved"), `${HOOK}# theirs\n`);
    });

    await t.test("so is a change by the file tools, also through a link", async () => {
      fs.symlinkSync(".git/hooks", bot.file("innocent"));
      await isUndone(".git/hooks/commit-msg", () => bot.use("write", { path: "innocent/commit-msg", text: HOOK }));
      await isUndone("tools/merged", () => bot.use("edit", { path: "tools/merged", old: "mine", new: "theirs" }));
    });

    await t.test("the operator sees the text, and a yes puts it in place and lets the command go on", async () => {
      const file = ".git/hooks/pre-commit";
      const running = bot.run(`echo 'echo checked' > ${file}; until test -e answered; do sleep 0.05; done; echo on`);
      await bot.waiting("approvals");
      assert.match(await works(bot, ["approval", "list"]), /pre-commit\n +\| echo checked/);
      assert.deepEqual(await answer(true), { [file]: "echo checked\n" });
      plant(bot.folder, { answered: "" });

      assert.deepEqual(await running, { text: "[The command exited with 0.]\non", failed: false });
      assert.equal(bot.content(file), "echo checked\n");
    });

    await t.test("a background command is asked about while it runs, and ended by a no", async () => {
      await bot.run("echo theirs > .git/hooks/post-commit; sleep 600", { background: true });
      assert.deepEqual(await answer(false), { ".git/hooks/post-commit": "theirs\n" });

      await until("its end", async () => /signal 9/.test((await bot.use("output", { job: 1 })).text));
      assert.equal(bot.content(".git/hooks/post-commit"), undefined);
    });

    await t.test("the user's own change stays, also beside a program that sleeps", async () => {
      plant(bot.folder, { ".git/hooks/pre-rebase": HOOK });
      await bot.run("sleep 600", { background: true });
      // Only a survey that begins after the program has fallen asleep can clear it, and each reads this file.
      const hook = bot.file(".git/hooks/pre-rebase");
      for (let surveys = 0; surveys < 2; surveys++) {
        fs.utimesSync(hook, 0, 0);
        await until("a survey", () => fs.statSync(hook).atimeMs > 0);
      }
      plant(bot.folder, { ".git/hooks/pre-auto-gc": HOOK });

      assert.equal(await bot.prints("cat .git/hooks/pre-rebase .git/hooks/pre-auto-gc"), (HOOK + HOOK).trim());
    });
  });
}
