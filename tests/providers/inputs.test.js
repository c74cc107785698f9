// Tools and pictures as others make them, before vendors that refuse a whole request over one.

import assert from "node:assert/strict";
import { test } from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { bmp, png, sizeOf } from "../support/pictures.js";
import { FakeMcp, tool } from "../worlds/support/mcp-fake.js";
import { alarm, replies, saying, startBot, tell, use } from "./support/bots.js";
import { aboutTool, picturesIn, toolsIn } from "./support/input-rules.js";
import { StrictModel } from "./support/strict.js";

const VENDORS = ["openai-chat", "openai-responses", "anthropic", "gemini", "llamacpp"];
const UNSEEN = "I could not see the picture that you sent.";

const taking = (name, properties, more) => tool(name, { inputSchema: { type: "object", properties, ...more } });
const ODD = [
  taking("list", { rows: { type: "array" }, pair: { type: "array", items: [{ type: "int" }, "string"] } }),
  taking("query", { "$filter[name]": { type: "integer", required: true } }, { required: ["gone"] }),
  taking("older", { n: { minimum: 0, exclusiveMinimum: true }, word: { pattern: "^\\p{L}$" }, x: { $ref: "#/gone" } }),
  tool("either", { inputSchema: { oneOf: [{ properties: { url: {} } }, { properties: { path: {} } }] } }),
];

test("tools and pictures of any kind", async (t) => {
  const fine = () => saying("Fine.");
  const [model, server] = [await StrictModel.start(t, fine), await FakeMcp.start(t)];
  const providers = Object.fromEntries(VENDORS.map((name) => [name, model.provider(name, { multimodal: true })]));
  const host = await startBot(t, { ...providers, mock: model.provider("vllm") });
  const sent = () => model.requests.at(-1).body;
  const offer = async (tools) => {
    server.pages = [tools];
    server.send({ method: "notifications/tools/list_changed" });
    await until("the tools", async () => (await host.world("mcp")).tools.length === tools.length);
  };
  const show = async (...pictures) => {
    const before = (await replies(host)).length;
    const attachments = pictures.map(([mime, bytes]) => ({ mime, data: bytes.toString("base64") }));
    await host.turnWith(await tell(host, "Look.", attachments));
    return (await replies(host)).slice(before);
  };
  const sizes = (body = sent()) => picturesIn(body).map(({ bytes }) => sizeOf(bytes));
  await host.mount("mcp", { config: { url: server.url } });
  await until("the server's stream", () => server.isHeard);

  await t.test("whoever sends a picture to a model that takes none is told, and answered", async () => {
    assert.deepEqual(await show(["image/png", png(1, 1)]), [UNSEEN, "Fine."]);
    assert.deepEqual([sizes(), (await host.status()).provider.images], [[], false]);
    await host.api("POST", "/bots/main/clear");
  });

  await t.test(
    "every vendor takes odd schemas, and pictures that are misnamed, too large or of another format",
    async () => {
      await offer(ODD);
      await use(host, VENDORS[0]);
      const pictures = [
        ["image/jpeg", png(3, 2)],
        ["image/png", png(9000, 18)],
        ["application/octet-stream", bmp(5)],
      ];
      assert.deepEqual(await show(...pictures), ["Fine."]);
      for (const vendor of VENDORS) {
        await use(host, vendor);
        assert.deepEqual(await host.say("And now?"), ["Fine."]);
        assert.equal(toolsIn(sent()).filter(({ name }) => name.startsWith("mcp_")).length, ODD.length);
        assert.deepEqual(sizes(), ["3x2", "2000x4", "5x1"]);
      }
      assert.deepEqual([model.refusals, (await host.status()).alarms], [[], []]);
      const { attempts } = await host.api("GET", "/bots/main/usage/attempts?limit=1");
      assert.deepEqual((await host.api("GET", `/bots/main/requests/${attempts[0].request}`)).body, sent());
    },
  );

  await t.test("a tool gets its arguments under their own names and types", async () => {
    const quoted = { in_minutes: "5", daily: "false", note: "Tea" };
    model.queue.push({
      calls: [
        ["mcp_query", { filter_name: "7" }],
        ["alarm_set", quoted],
      ],
    });
    await host.say("Go.");
    assert.deepEqual(server.messages("tools/call").at(-1).params.arguments, { "$filter[name]": 7 });
    assert.match(sent().messages.at(-1).content, /^Alarm \S+ rings in 5 min/);
  });

  await t.test("a damaged picture and a decompression bomb cost only themselves", async () => {
    const pictures = [png(40, 40).subarray(0, 50), png(7, 7), png(60_000, 60_000, 1)];
    assert.deepEqual(await show(...pictures.map((bytes) => ["image/png", bytes])), [UNSEEN, "Fine."]);
    assert.deepEqual(sizes(), ["3x2", "2000x4", "5x1", "7x7"]);
    assert.match(JSON.stringify(sent()), /not shown: the file is damaged.*not shown: it has too many pixels/);
  });

  await t.test("on a 413 the old pictures go, and the new one and the history stay", async () => {
    model.script = ({ body }) => (sizes(body).length > 4 ? { status: 413, message: "Too large." } : fine());
    assert.deepEqual(await show(["image/png", png(8, 8)]), ["Fine."]);
    assert.deepEqual(sizes(), ["8x8"]);
    assert.match(JSON.stringify(sent()), /And now\?/);
  });

  await t.test("a tool that a vendor refuses all the same is left out, and the operator is told", async () => {
    model.script = ({ vendor, body }) => {
      const index = toolsIn(body).findIndex(({ name }) => name === "mcp_older");
      return index < 0 ? fine() : { status: 400, message: aboutTool(vendor, index, "mcp_older", "it is too old") };
    };
    for (const vendor of VENDORS) {
      await use(host, vendor);
      assert.deepEqual(await host.say("Again."), ["Fine."]);
      assert.match(await alarm(host, "tools-left-out"), /^the tool `mcp_older` of `mcp` is left out.*it is too old$/);
    }
  });

  await t.test("of more tools than the protocol takes, the largest server loses some", async () => {
    await offer(Array.from({ length: 200 }, (_, index) => tool(`t${index}`)));
    await use(host, "openai-chat");
    assert.deepEqual(await host.say("Again."), ["Fine."]);
    assert.deepEqual([toolsIn(sent()).length, model.refusals], [128, []]);
    model.queue.push({ calls: [["echo", { word: "hello" }]] });
    await works(host, ["provider", "test", "openai-chat"]);
    assert.deepEqual([toolsIn(sent()).length, model.refusals], [128, []]);
    assert.match(await works(host, ["status"]), /takes 128 tools at most, so \d+ of `mcp` are left out/);

    await use(host, "anthropic");
    await host.say("Again.");
    assert.deepEqual([toolsIn(sent()).length > 200, (await host.status()).alarms], [true, []]);
  });
});
