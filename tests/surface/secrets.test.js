// Plants a secret of every kind, has plugins, programs and servers quote them all, and searches every output.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { Bot, calling, world } from "../support/bot.js";
import { works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { toml } from "../support/toml.js";
import { bare } from "../support/wire.js";

/** No escape changes `Plant`, so a search for it finds each of these in any form but base64. */
const PLANTED = {
  stored: 'stored/"Plant" é',
  replaced: "replaced&Plant+1",
  storedByPlugin: "login/Plant?2",
  ofMount: "mount/Plant=3",
  fromEnvironment: "environment/Plant+4",
  header: "header/Plant+5",
  inQuery: "query/Plant+6",
  inUrl: "password/Plant@7",
  inFlag: "flag/Plant+8",
  afterFlag: "next Plant, 9",
  positional: "Plant4f9a07c2d1e8",
  variable: "variable/Plant+10",
  setting: "setting/Plant+11",
};
const MISPLACED = { inBadLine: "line/Plant+12", inBadSetting: "wrong/Plant+13", inBadSecrets: "unclosed/Plant+14" };
const ORDINARY = "npx true production --stdio";

const base64 = (text) => Buffer.from(text).toString("base64");
const asPythonWould = (text) =>
  JSON.stringify(text).replace(/[^ -~]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);
const basic = (secret) => ["a", "ab", "abc"].map((user) => base64(`${user}:${secret}`));

function quoted(secrets) {
  const forms = (secret) => [secret, asPythonWould(secret), encodeURIComponent(secret), ...basic(secret)];
  return `${ORDINARY} ${secrets.flatMap(forms).join(" ")}`;
}

function filesIn(directory) {
  const files = fs.readdirSync(directory, { recursive: true }).map((name) => path.join(directory, name));
  return files.filter((file) => fs.statSync(file).isFile()).map((file) => fs.readFileSync(file, "utf8"));
}

/** A server that fails as it starts, after it has printed this. It gets the text in octal, which gives the host no clue. */
function failingServer(printed, more = []) {
  const octal = [...Buffer.from(`${printed}\n`)].map((byte) => `\\${byte.toString(8)}`).join("");
  const config = {
    command: "sh",
    arguments: ["-c", 'printf "$PRINTED" >&2; exit 1', "sh", ...more],
    environment: { PRINTED: octal, SERVICE_TOKEN: PLANTED.variable, NODE_ENV: "production", USE_AUTH: "true" },
    key_name: "SERVER_KEY",
  };
  return { plugin: "mcp", config, secrets: { key: PLANTED.ofMount } };
}

test("no secret leaves, whoever quotes it", async (t) => {
  const files = { "secrets.env": `STORED=${JSON.stringify(PLANTED.stored)}\nROTATED=${PLANTED.replaced}\n` };
  const worlds = { probe: world("trusted", { client_secret: PLANTED.setting }) };
  const bot = await Bot.prepare(t, { files, worlds });
  const provider = {
    kind: "openai-chat",
    base_url: `${bot.model.url}/v1`,
    model: "scripted",
    secret: "FROM_ENVIRONMENT",
    headers: { "X-Gateway": PLANTED.header },
  };
  const providers = `[providers.mock]\n${toml(provider)}`;
  bot.write("insula.toml", providers);
  bot.env.FROM_ENVIRONMENT = PLANTED.fromEnvironment;
  bot.env.PATH = process.env.PATH;
  await bot.start();
  await bot.api("PUT", "/secrets/ROTATED", { value: "its-successor" });
  await bot.act("probe", { op: "store-secret", name: "login", text: PLANTED.storedByPlugin });
  await bot.act("probe", { op: "store-secret", name: "login", text: "the-next-login" });

  const signIn = await bare(bot, "POST", "/api/v1/session", {}, JSON.stringify({ token: bot.token }));
  const [, session] = /=(\w+)/.exec(signIn.headers.get("set-cookie"));
  const secrets = [...Object.values(PLANTED), bot.token, session];
  const outputs = {};

  const [password, query] = [PLANTED.inUrl, PLANTED.inQuery].map(encodeURIComponent);
  const given = [`--api-key=${PLANTED.inFlag}`, "--password", PLANTED.afterFlag, PLANTED.positional, "npx", "--stdio"];
  given.push(`postgres://app:${password}@db.test/app`, `https://service.test/v1?token=${query}`);
  const lamp = (id) => until(`the lamp of ${id}`, async () => (await bot.world(id)).lamps[0]?.hint?.match(/writing.*/));
  await bot.mount("mcp", failingServer(`${ORDINARY} ${Object.values(PLANTED).join(" ")}`, given));
  assert.match((await lamp("mcp"))[0], /npx true production --stdio \[masked\]/);
  // The World keeps only the end of what its server printed, and that begins inside this secret.
  await bot.mount("cut", { ...failingServer(`${PLANTED.variable} ${"-".repeat(285)}`), toolPrefix: "cut_" });
  await lamp("cut");

  for (const text of secrets.map((secret) => quoted([secret]))) {
    await bot.act(
      "probe",
      ["log", "print"].map((op) => ({ op, text })),
    );
    outputs[`a failed call, ${Object.keys(outputs).length}`] = await bot.attempt("probe", { op: "fail", text });
  }
  await bot.attempt("probe", { op: "reveal", name: PLANTED.stored });
  outputs.incidents = (await bot.world("probe")).incidents;
  outputs["an API error"] = (await bot.request("GET", `/bots/${encodeURIComponent(PLANTED.header)}`)).body;

  const failing = { op: "fail", text: quoted(secrets.slice(0, 4)) };
  const { messages } = await bot.turn("Fail.", calling("act", failing), { text: "It failed." });
  outputs["what the model is told"] = messages.at(-1).content;
  outputs["the tool log"] = (await bot.rows("tool-log")).map((row) => ({ ...row, args: null, arguments: null }));
  outputs["a crash"] = (
    await bot.request("POST", "/bots/main/worlds/probe/tools/act", { ...failing, op: "panic" })
  ).body;

  await bot.mountWebhook();
  bot.model.script = () => ({ status: 401, error: { message: quoted(secrets.toReversed().slice(0, 13)) } });
  await bot.hook({ text: `Someone pasted ${quoted(secrets)}`, trigger: "flush" });
  const failed = await bot.statusWhen("the provider's refusal", ({ lastError, alarms }) => lastError && alarms.length);
  Object.assign(outputs, { lastError: failed.lastError, alarms: failed.alarms });
  outputs["a provider's test"] = (await bot.request("POST", "/providers/mock/test", { bot: "main" })).body;

  const exported = path.join(fs.mkdtempSync(path.join(os.tmpdir(), "insula-")), "export");
  t.after(() => fs.rmSync(path.dirname(exported), { recursive: true }));
  // Another process writes the export, and it knows only what the files hold now.
  const gone = [PLANTED.replaced, PLANTED.storedByPlugin, session];
  assert.match(JSON.stringify(await works(bot, ["export", exported])), /events have a secret replaced/);
  const withoutGone = (text) =>
    gone.flatMap((one) => quoted([one]).split(" ")).reduce((rest, form) => rest.replaceAll(form, ""), text);
  outputs["insula export"] = filesIn(exported).map(withoutGone);

  const headers = `X-Api-Key: ${MISPLACED.inBadLine}`;
  bot.write("insula.toml", `[providers.mock]\n${toml({ ...provider, headers })}`);
  outputs["a bad line"] = await bot.problem(/insula\.toml/);
  const wrong = { plugin: "mcp", approve: true, config: { environment: `TOKEN=${MISPLACED.inBadSetting}` } };
  const refusal = (await bot.request("PUT", "/bots/main/worlds/wrong", wrong)).body;
  assert.match(refusal.detail, /environment/i);
  bot.write("secrets.env", `${bot.read("secrets.env")}LAST="${MISPLACED.inBadSecrets}\n`);
  await bot.problem(/secrets\.env/);

  for (const [name, output] of Object.entries(outputs)) assert.match(JSON.stringify(output), /\[masked\]/, name);
  outputs["a bad setting"] = refusal;
  const withoutSettings = (body) => JSON.stringify(body, (key, value) => (key === "config" ? undefined : value));
  const routes = "/host /bots /bots/main /bots/main/worlds/mcp/page /bots/main/turns /logs?limit=1000 /metrics";
  for (const route of routes.split(" ")) outputs[route] = withoutSettings(await bot.api("GET", route));
  outputs["the diagnostics export"] = await bot.api("GET", "/diagnostics");
  for (const command of ["status", "status --json", "doctor", "logs", "world list"])
    outputs[command] = await bot.cli(command.split(" "));
  await bot.stop();
  outputs["doctor with no host"] = await bot.cli(["doctor"]);
  outputs["a start that fails"] = await bot.cli(["run", "--listen", "127.0.0.1:0"]);
  outputs["the log's files"] = filesIn(bot.path("logs"));
  outputs["the terminal"] = bot.output.replace(bot.consoleUrl, "");

  const inBase64 = secrets.flatMap(basic).map((text) => text.slice(8, -4));
  for (const [name, output] of Object.entries(outputs)) {
    const text = JSON.stringify(output);
    for (const trace of ["Plant", bot.token, session, ...inBase64]) {
      const at = text.indexOf(trace);
      assert.equal(at, -1, `${name} holds ${text.slice(Math.max(0, at - 100), at + 100)}`);
    }
  }
  for (const name of ["lastError", "the log's files", "the terminal", "the diagnostics export", "doctor"])
    assert.ok(JSON.stringify(outputs[name]).includes(`${ORDINARY} [masked]`), name);
});

test("a key that was pasted in place of a secret's name is not quoted", async (t) => {
  const bot = await Bot.start(t);
  const complaint = async (secret) => {
    const settings = { kind: "openai-chat", base_url: `${bot.model.url}/v1`, model: "scripted", secret };
    bot.write("insula.toml", `${bot.read("insula.toml")}\n[providers.p${secret.length}]\n${toml(settings)}`);
    return until("the provider's complaint", async () => {
      const { body } = await bot.request("POST", `/providers/p${secret.length}/test`, { bot: "main" });
      return JSON.stringify(body).match(/the key is missing.*/)?.[0];
    });
  };

  assert.match(await complaint("gsk_Plant4f9a07c2d1e8"), /the secret `\[masked\]`/);
  assert.match(await complaint("AZUREOPENAI2024_KEY"), /the secret `AZUREOPENAI2024_KEY`/);
});

test("neither a plugin nor a stranger can learn from masking that a guess is right", async (t) => {
  const files = { "secrets.env": "OTHER=sunshine\n" };
  const bot = await Bot.start(t, { files, worlds: { probe: world("plain") } });

  assert.match(await bot.refusal("probe", { op: "reveal", name: "sunshine" }), /sunshine/);
  assert.match((await bare(bot, "GET", "/", { host: "sunshine" })).body.detail, /sunshine/);
});

for (const variable of ["JOURNAL_STREAM", "INSULA_HIDE_TOKEN"]) {
  test(`with ${variable} set, the token is kept out of what the host prints`, async (t) => {
    const host = new Host(t, { env: { [variable]: "1" } });
    const started = host.start().catch(() => {});
    await until("the banner", () => /Console .*\n/.test(host.output));

    assert.match(host.output, /Console +http:\S+ \(sign in with the file `token`/);
    assert.ok(!host.output.includes(host.read("token")));
    await host.stop();
    await started;
  });
}
