import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { plugin } from "../support/plugins.js";

test("the World commands", async (t) => {
  const host = await Host.start(t, { "plugins/dice.wasm": plugin("dice") });
  const toolsOffered = async () => (await host.say("Which tools?"))[0];

  await t.test("`plugin list` has the bundled plugins and the dropped one, which has a preview", async () => {
    const listing = await works(host, ["plugin", "list"]);
    for (const id of ["companion", "terminal", "webhook"]) assert.match(listing, new RegExp(`${id} .*bundled`));
    assert.match(listing, /dice +\d+\.\d+\.\d+ +world +dice\.wasm +Rolls dice/);
    const { tools, tokens } = await host.api("GET", "/plugins/dice/preview");
    assert.deepEqual(
      tools.map(({ name }) => name),
      ["roll"],
    );
    assert.ok(tokens > 0);
  });

  await t.test("`mount` gives the bot the tool, and `list` shows it", async () => {
    await works(host, ["world", "mount", "dice"]);
    assert.match(await works(host, ["world", "list"]), /dice +dice +running +roll/);
    assert.match(await toolsOffered(), /\broll\b/);
  });

  await t.test("`call` prints the result, fails when the tool does, and is logged", async () => {
    assert.match(await works(host, ["world", "call", "dice", "roll", '{"count": 2}']), /^Rolled 2d6/);
    const { code, stdout } = await host.cli(["world", "call", "dice", "roll", '{"count": 0}']);
    assert.equal(code, 1);
    assert.match(stdout, /1 to 100 dice/);
    const { calls } = await host.api("GET", "/bots/main/tool-log?limit=2");
    assert.deepEqual(
      calls.map(({ name, outcome }) => [name, outcome]),
      [
        ["roll", "ok"],
        ["roll", "failed"],
      ],
    );
  });

  await t.test("`hide` takes the tool away, and `show` and `restart` leave it working", async () => {
    await works(host, ["world", "hide", "dice"]);
    assert.match(await works(host, ["world", "list"]), /running, hidden/);
    assert.doesNotMatch(await toolsOffered(), /\broll\b/);
    await works(host, ["world", "show", "dice"]);
    await works(host, ["world", "restart", "dice"]);
    assert.match((await host.say("/tool roll"))[0], /Rolled/);
  });

  await t.test("a second mount of a plugin needs a tool prefix", async () => {
    await fails(host, ["world", "mount", "spare", "--plugin", "dice"], /roll.*prefix/);
    assert.doesNotMatch(host.read("bots/main/bot.toml"), /spare/);
    await works(host, ["world", "mount", "spare", "--plugin", "dice", "--tool-prefix", "spare_"]);
    assert.match((await host.say("/tool spare_roll"))[0], /Rolled/);
  });

  await t.test("`mount` lists grants and asks for --approve, and reads a secret from standard input", async () => {
    await fails(host, ["world", "mount", "webhook"], /inbound:token: [^]*--approve/);
    await fails(host, ["world", "mount", "webhook", "--approve"], /needs the secret `token`/);
    const printed = await works(host, ["world", "mount", "webhook", "--approve", "--secret", "token"], "piped\n");
    assert.match(printed, /\/hooks\/main\/webhook/);
    assert.match(host.read("secrets.env"), /^main\.webhook\.token=piped$/m);
  });

  await t.test("a mistake is named", async () => {
    await fails(host, ["world", "mount", "chess"], /no plugin "chess".*plugins/);
    await fails(host, ["world", "mount", "companion"], /a Persona, not a World/);
    await fails(host, ["world", "mount", "dice", "--plugin", "webhook"], /taken/);
    await fails(host, ["world", "mount", "webhook", "--config", '{"abuot": "CI"}'], /did you mean `about`/);
    await fails(host, ["world", "mount", "webhook", "--config", "about=CI"], /JSON object/);
    await fails(host, ["world", "call", "dice", "throw"], /throw/);
    await fails(host, ["world", "unmount", "chess"], /no World is mounted as "chess"/);
  });

  await t.test("`unmount` takes the tool away", async () => {
    await works(host, ["world", "unmount", "dice"]);
    assert.doesNotMatch(await toolsOffered(), /\broll\b/);
  });
});
