import assert from "node:assert/strict";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host } from "../support/host.js";
import { serve } from "../support/model.js";

const save = (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");

test("settings, secrets and prompts read the same when saved as UTF-16, as PowerShell does", async (t) => {
  const keys = [];
  const url = await serve(t, (request, response) => {
    keys.push(request.headers.authorization);
    response.writeHead(200, { "content-type": "application/json" }).end('{"data": []}');
  });
  const host = await Host.start(t, {
    "insula.toml": save(`[providers.local]\nkind="openai-chat"\nbase_url="${url}/v1"\nmodel="模型"\nsecret="KEY"\n`),
    "secrets.env": save("# keys\nexport KEY='sk-a#1'\n"),
    "bots/main/bot.toml": save('provider="local"\ntimezone="Asia/Shanghai"\n'),
    "bots/main/prompts/persona/core.md": save("Grüße.\n你好。\n"),
  });
  const { provider, timezone } = await host.status();
  assert.deepEqual([provider.model, timezone], ["模型", "Asia/Shanghai"]);
  assert.equal(await works(host, ["prompt", "show", "persona", "core"]), "Grüße.\n你好。\n");
  await host.api("GET", "/providers/local/models");
  assert.equal(keys.at(-1), "Bearer sk-a#1");
});

test("a file in a legacy encoding is refused with the line and the fix, and is not misread", async (t) => {
  const host = new Host(t);
  host.write("secrets.env", Buffer.from("A=1\nB=café\n", "latin1"));
  await fails(host, ["secret", "list"], /secrets\.env.*line 2.*save the file as UTF-8/);
});

test("a secret that is piped in as UTF-16 is stored as its text", async (t) => {
  const host = new Host(t);
  await works(host, ["secret", "set", "KEY"], Buffer.from("\uFEFFsk-piped\r\n", "utf16le"));
  assert.match(host.read("secrets.env"), /^KEY=["']?sk-piped["']?$/m);
});
