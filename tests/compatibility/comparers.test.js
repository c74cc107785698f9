// Each comparer gets the first release's own files, with one thing added or broken.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/host.js";
import { bundledBreaks } from "./support/bundled.js";
import { commandBreaks, parseHelp } from "./support/commands.js";
import { differences } from "./support/differences.js";
import { apiBreaks } from "./support/openapi.js";
import { Release } from "./support/releases.js";
import { parseWit, witBreaks, witSource } from "./support/wit.js";

/** Gives two assertions on what `compare` says of a copy of `old` that `edit` has changed. */
function judge(compare, old) {
  const verdict = (edit) => {
    const now = structuredClone(old);
    edit(now);
    return compare(old, now).join("\n");
  };
  return [(edit) => assert.equal(verdict(edit), ""), (edit, reason) => assert.match(verdict(edit), reason)];
}

const first = new Release("0.1.0");

test("the WIT can gain comments, imports and interfaces, and nothing else", () => {
  const [allows, refuses] = judge((old, now) => witBreaks(parseWit(old.text), parseWit(now.text)), {
    text: witSource(path.join(ROOT, "wit")).replaceAll(/plugin@[\d.]+/g, "plugin@1.0.0"),
  });
  const swap =
    (from, to, version = "1.1.0") =>
    (wit) => {
      assert.ok(wit.text.includes(from), from);
      wit.text = wit.text.replace(from, to).replaceAll("plugin@1.0.0", `plugin@${version}`);
    };

  allows(swap("interface log {", "/// Reworded; with { braces }.\ninterface   log\n{", "1.0.0"));
  allows(swap("interface log {", "interface log { @since(version = 1.1.0) flush: func();"));
  allows(swap("resource child {", "resource child { id: func() -> u32;"));
  allows(swap("world everything {", "interface more { go: func(); } world everything { export more;"));
  refuses(swap("interface log {", "interface log { flush: func();", "1.0.0"), /needs a later minor version/);
  refuses(swap("interface log {", "interface log {", "2.0.0"), /needs a later minor version/);
  refuses(swap("now: func() -> instant;", ""), /clock\.now is gone/);
  refuses(swap("sleep: async func(ms: u64)", "sleep: func(ms: u64)"), /clock\.sleep has changed/);
  refuses(swap("close-input: func();", "close-input: func() -> bool;"), /process\.child\.close-input has changed/);
  refuses(swap("record pair {", "record pair { more: u8,"), /types\.pair has changed/);
  refuses(swap("enum origin {", "enum origin { other,"), /types\.origin has changed/);
  refuses(swap("type cursor = u64", "type cursor = u32"), /types\.cursor has changed/);
  refuses(swap("interface lifecycle {", "interface lifecycle { pause: func();"), /lifecycle\.pause is new/);
  refuses(swap("export plugin;", "export plugin; export chat;"), /asks more of a plugin/);
  refuses(swap("import tcp;", ""), /import tcp is gone/);
});

test("the API can add, and cannot remove, retype or newly require", () => {
  const [allows, refuses] = judge(apiBreaks, first.json("openapi.json"));
  const schema = (name, edit) => (api) => edit(api.components.schemas[name]);
  const events = (edit) => (api) => edit(api.paths["/bots/{bot}/events"].get);
  const query = (required) => ({ name: "more", in: "query", required, schema: { type: "string" } });
  const limit = (edit) => events(({ parameters }) => edit(parameters.find(({ name }) => name === "limit")));
  const tagged = (type) => ({ type: "object", properties: { type: { type: "string", enum: [type] } } });

  allows((api) => (api.paths["/more"] = api.paths["/host"]));
  allows((api) => Object.assign(api, JSON.parse(JSON.stringify(api).replace(/(?<=["/])Event(?=")/g, "Renamed"))));
  allows(events(({ parameters }) => parameters.push(query(false))));
  allows(schema("Event", ({ properties, required }) => required.push("more") && (properties.more = {})));
  allows(schema("Event", ({ properties }) => (properties.senderKey.type = "string")));
  allows(schema("ChatLine", (line) => (line.required = [])));
  allows(schema("Phase", (phase) => phase.enum.push("dreaming")));
  allows(schema("StreamMessage", ({ oneOf }) => oneOf.push(tagged("more"))));

  refuses((api) => delete api.paths["/bots/{bot}"].delete, /DELETE \/bots\/\{bot\} is gone/);
  refuses((api) => (api.servers[0].url = "/api/v2"), /GET \/host is gone/);
  refuses((api) => delete api.paths["/session"].post.security, /needs another credential/);
  refuses(
    events((get) => (get.operationId = "other")),
    /no longer called list_events/,
  );
  refuses(
    events(({ responses }) => delete responses[200]),
    /no longer answers 200/,
  );
  refuses(
    events(({ responses }) => (responses[200].content = { "text/csv": {} })),
    /no longer application\/json/,
  );
  refuses(
    events(({ parameters }) => parameters.push(query(true))),
    /parameters\.more is now required/,
  );
  refuses(
    limit((parameter) => (parameter.name = "count")),
    /parameters\.limit is gone/,
  );
  refuses(
    limit(({ schema }) => (schema.maximum = 10)),
    /limit has a stricter maximum/,
  );
  refuses(
    schema("Event", ({ properties }) => delete properties.text),
    /events 200\.events\[\]\.text is gone/,
  );
  refuses(
    schema("Event", ({ properties }) => (properties.ts.type = "integer")),
    /ts can now be integer/,
  );
  refuses(
    schema("Event", ({ properties }) => (properties.ts.type = ["string", "null"])),
    /ts can now be null/,
  );
  refuses(
    schema("Event", (event) => (event.required = [])),
    /cursor can now be missing/,
  );
  refuses(
    schema("Status", ({ properties }) => delete properties.paused),
    /GET \/bots\/\{bot\} 200\.paused is gone/,
  );
  refuses(
    schema("Phase", (phase) => phase.enum.shift()),
    /phase can no longer be "idle"/,
  );
  refuses(
    schema("StreamMessage", ({ oneOf }) => oneOf.shift()),
    /can no longer be object changed/,
  );
  refuses(
    schema("ChatLine", ({ required }) => required.push("attachments")),
    /body\.attachments is now required/,
  );
  refuses(
    schema("ChatLine", ({ properties }) => (properties.text.enum = ["a"])),
    /text now takes only some values/,
  );
  refuses(
    schema("NewBot", ({ properties }) => (properties.persona.type = "string")),
    /persona can no longer be null/,
  );
});

test("commands can add, and cannot remove or newly require", () => {
  const [allows, refuses] = judge(commandBreaks, first.json("commands.json"));
  const help = parseHelp(
    "Usage: x [OPTIONS] --must <A> <ONE> [MORE]...\n\nArguments:\n  <ONE>\n  [MORE]...\n\nOptions:\n      --must <A>\n  -m, --may\n",
  );

  allows((all) => (all["insula more"] = help));
  allows((all) => (all["insula status"].flags["--may"] = help.flags["--may"]));
  allows((all) => all["insula status"].arguments.push(help.arguments[1]));
  allows((all) => all["insula usage"].flags["--by"].values.push("more"));
  refuses((all) => delete all["insula bot pause"], /insula bot pause is gone/);
  refuses((all) => delete all["insula send"].flags["--wait"], /insula send --wait is gone/);
  refuses((all) => (all["insula status"].flags["--must"] = help.flags["--must"]), /now needs --must/);
  refuses((all) => all["insula status"].arguments.push(help.arguments[0]), /now needs argument 1/);
  refuses((all) => (all["insula send"].arguments = [help.arguments[0]]), /no longer takes several/);
  refuses((all) => (all["insula send"].flags["--wait"] = { takes: "a value" }), /no longer has takes = nothing/);
  refuses((all) => delete all["insula logs"].flags["--follow"].short, /no longer has short = -f/);
  refuses((all) => (all["insula events"].flags["--limit"].default = "5"), /no longer has default = 50/);
  refuses((all) => all["insula usage"].flags["--by"].values.shift(), /--by no longer takes time/);
  refuses((all) => (all["insula events"].needsSubcommand = true), /now needs a subcommand/);
});

test("a bundled plugin can gain optional settings, and cannot ask for more", () => {
  const [allows, refuses] = judge(bundledBreaks, first.json("bundled.json"));

  allows(({ companion }) => (companion.settings.properties.more = { type: "string" }));
  allows(({ webhook }) => (webhook.secrets.more = { required: false }));
  refuses((all) => delete all.feeds, /the world feeds is gone/);
  refuses(({ companion }) => delete companion.settings.properties.tidy, /companion config\.tidy is gone/);
  refuses(({ companion }) => (companion.settings.properties.max_alarms.minimum = 5), /stricter minimum/);
  refuses(({ companion }) => (companion.settings.properties.max_alarms.default = 1), /has another default/);
  refuses(({ webhook }) => webhook.grants.push("history"), /webhook now asks for history/);
  refuses(({ webhook }) => (webhook.secrets.more = { required: true }), /now requires the secret more/);
  refuses(({ webhook }) => delete webhook.secrets.token, /no longer has the secret token/);
});

test("an answer can gain members, and nothing else", () => {
  const [allows, refuses] = judge(differences, { rows: [{ id: 1, note: null }] });

  allows(({ rows }) => (rows[0].more = true));
  refuses(({ rows }) => (rows[0].id = "1"), /\/rows\/0\/id was 1, and is "1"/);
  refuses(({ rows }) => delete rows[0].note, /note was null, and is undefined/);
  refuses(({ rows }) => rows.pop(), /had 1 items, and has 0/);
  refuses(({ rows }) => rows.push({}), /had 1 items, and has 2/);
  refuses((answer) => (answer.rows = { ...answer.rows }), /\/rows was/);
});
