import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { fails, works } from "../support/expect.js";
import { Host, until } from "../support/host.js";
import { ScriptedModel, serve } from "../support/model.js";

const LABEL = String.raw`[a-z_]+="(?:[^"\\\n]|\\[\\"n])*"`;
const SAMPLE = new RegExp(String.raw`^(([a-z_]+)(?:\{${LABEL}(?:,${LABEL})*\})?) (-?[\d.]+(?:e[-+]?\d+)?)$`);

/** Holds the text to Prometheus's exposition format, and gives the value of each series. */
function samples(text) {
  const [series, families] = [new Map(), new Set()];
  assert.ok(text.endsWith("\n"));
  for (const family of text.split(/^(?=# HELP )/m)) {
    const [help, type, ...lines] = family.trimEnd().split("\n");
    const [, name] = /^# HELP ([a-z_]+) \S/.exec(help);
    assert.equal(type, `# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}`);
    assert.ok(!families.has(name), `${name} is declared once`);
    families.add(name);
    for (const line of lines) {
      const [, key, own, value] = SAMPLE.exec(line) ?? assert.fail(line);
      assert.ok(own === name && !series.has(key), line);
      series.set(key, Number(value));
    }
  }
  return series;
}

test("metrics are valid, follow what happens, and need the token", async (t) => {
  const model = await ScriptedModel.start(t, () => ({ usage: { prompt_tokens: 1000, completion_tokens: 500 } }));
  const settings = model.settings('prices = [{ currency = "USD", input = 2, output = 8 }]');
  const host = await Host.start(t, {
    "insula.toml": settings.replace('"scripted"', String.raw`'odd"na\me'`),
    "bots/main/bot.toml": 'provider = "mock"\n[budget]\ndaily_tokens = 90000\nmonthly_tokens = 900000\n',
    "bots/other/bot.toml": 'provider = "offline"\n',
  });
  await host.say("Hello");
  await host.api("POST", "/bots/main/pause");
  await host.api("POST", "/bots/main/chat", { text: "Later" });

  assert.equal((await fetch(`${host.url}/metrics`)).status, 401);
  const answer = await fetch(`${host.url}/metrics`, { headers: { authorization: `Bearer ${host.token}` } });
  assert.match(answer.headers.get("content-type"), /^text\/plain; version=0\.0\.4/);
  const series = samples(await answer.text());
  const odd = String.raw`bot="main",model="odd\"na\\me"`;
  const expected = {
    insula_problems: 0,
    'insula_bot_up{bot="other"}': 1,
    'insula_bot_paused{bot="main"}': 1,
    'insula_bot_paused{bot="other"}': 0,
    'insula_events_total{bot="main"}': (await host.events()).at(-1).cursor,
    'insula_mount_up{bot="main",mount="terminal"}': 1,
    [`insula_model_calls_total{${odd}}`]: model.requests.length,
    [`insula_tokens_total{${odd},kind="output"}`]: 500 * model.requests.length,
    'insula_cost_total{bot="main",currency="USD"}': 0.006 * model.requests.length,
    'insula_cap_limit{bot="main",cap="daily_tokens"}': 90000,
  };
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, series.get(key)])), expected);
});

test("doctor", async (t) => {
  let status = 200;
  const methods = new Set();
  const url = await serve(t, (request, response) => {
    methods.add(request.method);
    const body = status === 200 ? { data: [{ id: "m" }] } : { error: { message: "Key 404 is not known" } };
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  const host = new Host(t);
  const settings = `[providers.cloud]\nkind = "openai-chat"\nbase_url = "${url}/v1"\nmodel = "m"\n`;
  /** Gives a line for each finding that is not `ok`, all of which must say what to do. */
  const complaints = async () => {
    const { code, stdout } = await host.cli(["--json", "doctor"]);
    const found = JSON.parse(stdout).findings.filter(({ verdict }) => verdict !== "ok");
    assert.equal(code, found.some(({ verdict }) => verdict === "fault") ? 1 : 0);
    assert.ok(found.every(({ advice }) => advice));
    const ofHome = found.filter(({ subject }) => !["disk", "programs"].includes(subject));
    return ofHome.map(({ verdict, subject, detail }) => `${verdict} ${subject}: ${detail}`).join("\n");
  };

  await t.test("makes no home where there is none", async () => {
    await fails(host, ["doctor"], /not a home yet/);
    assert.deepEqual(fs.readdirSync(host.home), ["cache"]);
  });

  await t.test("finds nothing wrong with a healthy home, stopped or running, and spends nothing", async () => {
    host.write("insula.toml", settings);
    host.write("bots/main/bot.toml", 'provider = "cloud"\n');
    assert.equal(await complaints(), "");
    await host.start();
    assert.equal(await complaints(), "");
    assert.match(await works(host, ["doctor"]), /ok +database of main: whole\n[^]*ok +provider cloud: it answers\n/);
    assert.deepEqual([...methods], ["GET"]);
  });

  await t.test("tells a refused key from a server with no list of models", async () => {
    status = 401;
    assert.match(await complaints(), /^fault provider cloud: .*401.*$/);
    status = 404;
    assert.match(await complaints(), /^warning provider cloud: .*404.*$/);
    status = 200;
  });

  await t.test("finds a World that does not run", async () => {
    host.write("bots/main/bot.toml", 'provider = "cloud"\n[worlds.terminal]\n[worlds.ghost]\n');
    assert.match(await until("a complaint", complaints), /^fault .*ghost/);
    await host.stop();
  });

  await t.test("finds a bad plugin, a bad bot.toml and secrets that others can read", async () => {
    host.write("plugins/junk.wasm", "not wasm");
    host.write("bots/main/bot.toml", 'provider = "cloud"\ntimzone = "UTC"\n');
    fs.chmodSync(host.path("secrets.env"), 0o644);
    const found = await complaints();
    assert.match(found, /^warning home: others may read .*secrets\.env$/m);
    assert.match(found, /^fault plugin junk\.wasm: /m);
    assert.match(found, /^fault settings: .*bot\.toml, line 2: .*did you mean `timezone`/m);
  });

  await t.test("says why a host cannot start", async () => {
    host.write("insula.toml", `lisen = "127.0.0.1:0"\n${settings}`);
    assert.match(await complaints(), /^fault settings: .*insula\.toml, line 1: .*did you mean `listen`/m);
  });
});

test("doctor goes on past a bot that gives no answer, and names a lack of descriptors", async (t) => {
  const offline = 'provider = "offline"\n';
  const host = await Host.start(t, { "bots/a/bot.toml": offline, "bots/b/bot.toml": offline });
  const problems = ["the bot `c`: bots/c/bot.toml: Too many open files (os error 24)"];
  // Stands before the host, and holds one bot's status back for ever.
  const url = await serve(t, async (request, response) => {
    const route = request.url.replace("/api/v1", "");
    if (route === "/bots/a") return;
    const answer = await host.api("GET", route);
    response.end(JSON.stringify(route === "/host" ? { ...answer, problems } : answer));
  });
  host.write("address", new URL(url).host);

  const { code, stdout } = await host.cli(["doctor"]);
  assert.equal(code, 1);
  assert.match(stdout, /fault +bot a: it gave no answer within 10 s[^]* bot b: /);
  assert.match(stdout, /Too many open files.*\n +To do: raise the hard limit on open files/);
});

test("completions", async (t) => {
  const host = new Host(t);
  const script = await works(host, ["completions", "bash"]);
  const complete = (...words) => {
    const ask =
      'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _insula insula "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"';
    const options = { input: `${script}\n${ask}\n`, encoding: "utf8", env: { PATH: process.env.PATH } };
    return execFileSync("bash", ["--norc", "-s", "insula", ...words], options).trim();
  };
  assert.deepEqual(
    [complete("bac"), complete("import", "co"), complete("restore", "--rep")],
    ["backup", "cortico", "--replace"],
  );
  for (const shell of ["zsh", "fish", "powershell", "elvish"]) {
    assert.match(await works(host, ["completions", shell]), /cortico/);
  }
});
