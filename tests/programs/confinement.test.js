// What a program sees and can do, on each kind of system.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import test from "node:test";
import { family, familyOf, isAlive } from "../assistant/support/assistant.js";
import { BINARY, until } from "../support/host.js";
import { need } from "../support/needs.js";
import { scratch, webServer } from "../support/peers.js";
import { privateShell } from "../support/small-disk.js";
import { SYSTEMS, Workbench } from "./support/systems.js";

const KEY = "made-up-credential";
const HIDDEN = /Permission denied|No such file|Directory nonexistent|Read-only file system/;
const beside = (file) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/${file}"\n`;

/** Laid out as nvm, pyenv, rustup and uv do it. */
const TOOLCHAINS = {
  ".nvm/versions/node/v22.1.0/bin/of-nvm": { link: "../lib/node_modules/tool/bin/cli" },
  ".nvm/versions/node/v22.1.0/lib/node_modules/tool/bin/cli": beside("../../other/word"),
  ".nvm/versions/node/v22.1.0/lib/node_modules/other/word": "nvm ",
  ".pyenv/shims/of-pyenv": beside("../versions/3.13.0/word"),
  ".pyenv/versions/3.13.0/word": "pyenv ",
  ".cargo/bin/rustup": '#!/bin/sh\ncat "$RUSTUP_HOME/toolchains/stable/word" && test -d "$RUSTUP_HOME/update-hashes"\n',
  ".rustup/update-hashes/stable": "",
  ".rustup/toolchains/stable/word": "rustup ",
  ".local/bin/of-uv": { link: "../share/uv/tools/tool/bin/of-uv" },
  ".local/share/uv/tools/tool/bin/of-uv": beside("../lib/word"),
  ".local/share/uv/tools/tool/lib/word": "uv",
  ".local/bin/uv": "#!/bin/sh\n",
  ".local/share/uv/python/cpython-3.13/bin/python": "#!/bin/sh\necho managed\n",
};
const PRIVATE = [
  ...[".ssh/id_ed25519", "Documents/taxes.txt", ".npmrc", ".cargo/credentials.toml"],
  ...[".local/share/keyrings/login.keyring", ".local/share/uv/credentials/credentials.toml"],
  ".nvm/versions/node/v22.1.0/etc/npmrc",
];
const USER = {
  files: {
    ...TOOLCHAINS,
    ...Object.fromEntries(PRIVATE.map((name) => [name, KEY])),
    ".gitconfig": `[user]\nname = Ada "L"\nemail = ada@example.com\n[github]\ntoken = ${KEY}\n`,
    "script-at-home": "#!/bin/sh\n",
    ".local/bin/to-a-key": { link: "../../.ssh/id_ed25519" },
  },
  directories: [".nvm/versions/node/v22.1.0/bin", ".pyenv/shims", ".cargo/bin", ".local/bin", "."],
  env: { HOST_ONLY: KEY, PIP_INDEX_URL: "http://127.0.0.1:1/simple", GOPROXY: `http://ada:${KEY}@127.0.0.1:1` },
};

const connecting = (address) => `
import socket
address = ${address}
try:
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as client:
        client.connect(address)
        print("connected")
except OSError:
    print("refused")`;

for (const [name, system] of Object.entries(SYSTEMS)) {
  test(`a program on ${name}`, async (t) => {
    const bot = ["git", "python3"].every((program) => need(t, program)) && (await Workbench.on(t, system, USER));
    if (!bot) return;
    const ofUser = (file) => path.join(bot.user, file);

    await t.test("is confined as `doctor` says", async () => {
      const { stdout } = await bot.cli(["doctor"]);
      assert.match(stdout, system.NO_NAMESPACES ? /confined by Landlock.*bubblewrap does not work/ : /by bubblewrap/);
    });

    await t.test("sees none of the user's files, the home, the rest of /etc or others' variables", async () => {
      const files = [...PRIVATE, ".gitconfig", ".local/bin/to-a-key"].map(ofUser);
      files.push(bot.path("insula.toml"), "/etc/login.defs", `/proc/${bot.pid}/environ`);
      for (const level of ["read-only", "workspace-write"]) {
        const script = `for file in ${files.join(" ")}; do cat $file 2>/dev/null && echo $file; done; true`;
        assert.equal(await bot.prints(script, { level }), "");
      }
      assert.doesNotMatch(await bot.prints("env; git config --list"), RegExp(KEY));
      await bot.fails(`ls ${bot.home}`, HIDDEN);
      if (!system.NO_NAMESPACES) await bot.fails("test -w /proc/sys/kernel/hostname", /exited with 1/);
    });

    await t.test("runs the toolchains on the user's PATH, and changes none", async () => {
      assert.equal(await bot.prints("of-nvm && of-pyenv && rustup && of-uv"), "nvm pyenv rustup uv");
      fs.symlinkSync(ofUser(".local/share/uv/python/cpython-3.13/bin/python"), bot.file("python-of-venv"));
      assert.equal(await bot.prints("./python-of-venv"), "managed");
      const shim = ofUser(".pyenv/shims/of-pyenv");
      await bot.fails(`echo more >> ${shim}`, HIDDEN);
      await bot.python(`
import os
for cut in (lambda: os.truncate("${shim}", 0), lambda: os.open("${shim}", os.O_RDONLY | os.O_TRUNC)):
    try: cut()
    except OSError: pass`);
      assert.equal(fs.readFileSync(shim, "utf8"), TOOLCHAINS[".pyenv/shims/of-pyenv"]);
    });

    await t.test("commits as the user, unless the repository names someone else", async () => {
      const commit = "git commit -q --allow-empty -m One && git log -1 --format='%an <%ae>'";
      assert.equal(await bot.prints(`git init -q . && ${commit}`), "Ada L <ada@example.com>");
      assert.equal(await bot.prints(`git config user.name Bo && ${commit}`), "Bo <ada@example.com>");
    });

    await t.test("has shared memory, and can end its own children", async () => {
      const pool = "import multiprocessing as m\nwith m.get_context('fork').Pool(2) as p: print(p.map(abs, [-1, -2]))";
      assert.equal(await bot.python(pool), "[1, 2]");
      assert.match(await bot.prints("sleep 600 & kill $! && wait $!; echo $?"), /^143$/m);
      assert.equal(await bot.prints("timeout 0.1 sleep 600; echo $?"), "124");
    });

    await t.test("leaves nothing running in a process group of its own", async () => {
      // A run ends only once all that hold its output have ended.
      assert.equal(await bot.prints("(timeout 600 sh -c 'echo begun; exec sleep 600' &) | head -n 1"), "begun");
    });

    await t.test("signals no other process", async (t) => {
      const other = spawn("sleep", ["600"]);
      t.after(() => other.kill());
      await bot.fails(`kill ${other.pid}`, /No such process|not permitted/);
      assert.ok(isAlive(other.pid));
    });

    await t.test("reaches its mount's programs on loopback, and nothing else there", async (t) => {
      const server = `
import socket
server = socket.create_server(("", 0))
open("port", "w").write(f"{server.getsockname()[1]}\\n")
while True: server.accept()`;
      await bot.run("python3 -", { input: server, background: true });
      const [port] = await until("the port", () => /^\d+(?=\n)/.exec(bot.content("port") ?? ""));
      const [web, socket, abstract] = [await webServer(t), path.join(scratch(t), "bus"), `insula-test-${bot.pid}`];
      for (const address of [socket, `\0${abstract}`.padEnd(108, "x")]) {
        const service = net.createServer().listen(address);
        t.after(() => service.close());
      }
      const local = [`"${socket}"`, `"\\0${abstract}".ljust(108, "x")`];

      assert.equal(await bot.python(connecting(`("localhost", ${port})`)), "connected");
      for (const address of [`("127.0.0.1", ${web.port})`, ...local])
        assert.equal(await bot.python(connecting(address)), "refused", address);
      await bot.remount({}, {}, "other");
      const ofOther = { command: "python3 -", input: connecting(`("127.0.0.1", ${port})`) };
      assert.match((await bot.use("run", ofOther, "other")).text, /refused$/);
      assert.equal(web.connections, 0);

      await bot.remount({}, { network: true });
      assert.equal(await bot.python(connecting(`("127.0.0.1", ${web.port})`)), "connected");
      for (const address of local) assert.equal(await bot.python(connecting(address)), "refused", address);
      assert.equal(await bot.prints("echo $PIP_INDEX_URL $GOPROXY"), USER.env.PIP_INDEX_URL);
    });

    await t.test("sends no datagram to a local service, also from a pair of sockets", async (t) => {
      const address = path.join(scratch(t), "log");
      const listening = `
import socket, sys
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind(sys.argv[1])
log.recv(1)`;
      const service = spawn("python3", ["-c", listening, address]);
      t.after(() => service.kill());
      await until("the service", () => fs.existsSync(address));
      const sending = `
import socket
try: print(socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", "${address}"))
except OSError: print("refused")`;
      assert.equal(await bot.python(sending), "refused");
    });

    await t.test("has a home that lasts and is its mount's alone, and a temporary directory", async () => {
      const home = await bot.prints("mkdir -p ~/.cache && echo kept > ~/.cache/note && echo $HOME");
      await bot.remount();
      await bot.prints("echo meanwhile > $TMPDIR/note", { level: "read-only" });

      assert.equal(await bot.prints("cat ~/.cache/note $TMPDIR/note"), "kept\nmeanwhile");
      const { text } = await bot.use("run", { command: `cat ~/.cache/note ${home}/.cache/note` }, "other");
      assert.doesNotMatch(text, /kept/);
    });

    await t.test("sees the paths that the operator adds", async () => {
      await bot.remount({ programReads: ["~/.npmrc"], programWrites: [ofUser("Documents")] });

      assert.equal(await bot.prints(`cat ~/.npmrc && touch ${ofUser("Documents/new")}`), KEY);
      assert.ok(fs.existsSync(ofUser("Documents/new")));
      await bot.fails("echo more >> ~/.npmrc", HIDDEN);
      await bot.fails(`touch ${ofUser("Documents/other")}`, HIDDEN, { level: "read-only" });
      await bot.remount();
      await bot.fails("cat ~/.npmrc", HIDDEN);
    });

    await t.test("is ended at its limits, and told which", async () => {
      await bot.remount({ programMemoryMib: 100, programProcesses: 20 });
      const hold = `python3 -c 'import time; held = b"x" * (60 << 20); time.sleep(600)'`;
      await bot.fails(`${hold} & ${hold}`, /over 100 MiB of memory \(`program_memory_mib`\)/);
      await bot.fails("for _ in $(seq 30); do sleep 600 & done; wait", /over 20 processes.*`program_processes`/);

      await bot.remount({ programSeconds: 1 });
      // The outer shell ends at once, as `npm` or `make` may.
      await bot.run("(trap 'sleep 0.1; echo yes > tidied' TERM; sleep 600 & wait); true", { background: true });
      await until("its end", async () => /time limit/.test((await bot.use("output", { job: 1 })).text));
      assert.equal(bot.content("tidied"), "yes\n");
    });

    if (system.NO_NAMESPACES) return;
    await t.test("has terminals of its own", async () => {
      await bot.remount();
      assert.match(await bot.python("import pty\npty.spawn('tty')"), /^\/dev\/pts\/0/);
    });

    await t.test("ends with all that it started when the host is killed", async () => {
      await bot.run(`setsid ${family("pids")}`, { background: true });
      const pids = await familyOf(bot, "pids");
      await bot.kill();
      await until("the tree to end", () => !pids.some(isAlive));
    });
  });
}

test("where no broker can listen, a program is confined with no loopback", async (t) => {
  const system = { ...SYSTEMS["Ubuntu 24.04 as installed"], NO_LISTENER: "1" };
  const bot = need(t, "python3") && (await Workbench.on(t, system));
  if (!bot) return;
  const web = await webServer(t);

  assert.match((await bot.cli(["doctor"])).stdout, /confined by Landlock, with no loopback/);
  assert.equal(await bot.python(connecting(`("127.0.0.1", ${web.port})`)), "refused");
  await bot.fails(`kill -0 ${bot.pid}`, /Permission denied/);
});

test("a path that cannot be given to programs is refused by name", async (t) => {
  const bot = await Workbench.on(t, {});
  if (!bot) return;
  fs.mkdirSync(bot.file("inner"));
  for (const [entry, reason] of [
    ["notes", /not a full path/],
    ["~/absent", /cannot be opened/],
    [bot.home, /overlaps Insula's home/],
    ["/proc/self", /part of the system/],
    [bot.file("inner"), /inside a path that programs can change/],
  ]) {
    await assert.rejects(bot.remount({ programReads: [entry] }), RegExp(`program_reads.*${reason.source}`));
  }
  assert.equal(await bot.prints("echo still"), "still");
});

test("a folder that another mount has replaced with a link is not given", async (t) => {
  const bot = await Workbench.on(t, {}, { files: { ".ssh/id_ed25519": KEY } });
  if (!bot) return;
  fs.mkdirSync(bot.file("inner"));
  await bot.remount({}, { folder: bot.file("inner") }, "other");
  await bot.prints(`rmdir inner && ln -s ${bot.user}/.ssh inner`);

  const { text } = await bot.use("run", { command: "cat id_ed25519" }, "other");
  assert.match(text, /now leads to .*\.ssh/);
  await bot.stop();
  await bot.start();
  assert.match(JSON.stringify(await bot.status()), /now leads to .*\.ssh/);
});

test("a program that fills a disk is ended while there is room, and the next can tidy up", async (t) => {
  const shell = privateShell(t);
  if (!shell) return;
  const bot = await Workbench.prepare(t);
  const script = 'mount --no-mtab -t tmpfs -o size=100m tmpfs "$1" && exec "$2" --home "$3" run --listen 127.0.0.1:0';
  await bot.adopt(spawn(shell[0], [...shell.slice(1), script, "sh", bot.folder, BINARY, bot.home], { env: bot.env }));
  await bot.remount();

  await bot.fails("head -c 95M /dev/zero > ballast; while true; do true; done", /less than 10 MiB were left/);
  await bot.prints("rm ballast");
});
