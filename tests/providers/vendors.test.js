// Vendors' ways, from the wire to what the operator sees.

import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import test from "node:test";
import { works } from "../support/expect.js";
import { until } from "../support/host.js";
import { serve } from "../support/model.js";
import { alarm, attempts, replied, saying, startBot, tell, transcript, use } from "./support/bots.js";
import { startOllama } from "./support/ollama.js";
import { sse } from "./support/streams.js";
import { StrictModel } from "./support/strict.js";

test("vendors' ways", async (t) => {
  const [model, ollama] = await Promise.all([StrictModel.start(t), startOllama(t, 1024)]);
  const scripted = { answers: [], bodies: [] };
  const url = await serve(t, async (request, response) => {
    if (!/completions|responses/.test(request.url)) return response.writeHead(404).end();
    scripted.bodies.push(await json(request));
    await scripted.answers.shift()(response);
  });
  const providers = {
    mock: model.provider("anthropic", { model: "claude-sonnet-5-5" }),
    blind: model.provider("vllm"),
    chat: { kind: "openai-chat", base_url: `${url}/v1`, model: "m" },
    responses: { kind: "openai-responses", base_url: `${url}/v1`, model: "m" },
    local: { kind: "openai-chat", base_url: `${ollama.url}/v1`, model: "m" },
  };
  const host = await startBot(t, providers, { bot: { persona: { config: { tidy: false } } } });

  await t.test("`provider test` sends a frame, the bot's tools, and a picture to a model that takes one", async () => {
    model.queue.push(
      saying("hello"),
      { calls: [["echo", { word: "hello" }]] },
      { calls: [["echo", { word: "what" }]] },
    );
    await host.say("Hello.");
    const { tools } = model.requests.at(-1).body;
    assert.match(
      await works(host, ["provider", "test"]),
      new RegExp(`${tools.length} of the bot's tools and a picture`),
    );
    const { body } = model.requests.at(-1);
    assert.deepEqual(
      body.tools.filter((tool) => tool.name !== "echo"),
      tools,
    );
    assert.equal(body.messages[1].content[0].name, "external_event_frame");
    assert.equal(body.messages[2].content.at(-1).source.media_type, "image/png");
    assert.match(await works(host, ["provider", "test", "blind"]), /no picture[^]*not as the event asked/);
    assert.deepEqual(model.refusals, []);
  });

  await t.test("the long cache is asked for, and its writes are charged at twice the input", async () => {
    const cacheWrite = async () => {
      const { providers } = await host.api("GET", "/providers");
      const { price } = providers.find(({ name }) => name === "mock").figures;
      return price.cacheWrite / price.input;
    };
    assert.equal(await cacheWrite(), 1.25);
    await works(host, ["provider", "add", "mock", "--replace", "--long-cache"]);
    assert.equal(await cacheWrite(), 2);
    assert.match(await works(host, ["provider", "show", "mock"]), /kept for 60 minutes/);
    model.queue.push(saying("cached"));
    await host.say("Again.");
    assert.equal(model.requests.at(-1).body.cache_control.ttl, "1h");
  });

  await t.test("a key pasted in curly quotes is stored and sent bare, as is one written so in the file", async () => {
    await works(host, ["provider", "add", "mock", "--replace", "--secret", "PASTED"]);
    await works(host, ["secret", "set", "PASTED", "“sk-made\u200b-up-for-this”"]);
    assert.match(host.read("secrets.env"), /^PASTED=sk-made-up-for-this$/m);
    host.write("secrets.env", "PASTED=‘sk-written-by-hand’\n");
    await until("the key from the file", async () => {
      await works(host, ["provider", "test"]);
      return model.requests.at(-1).headers["x-api-key"] === "sk-written-by-hand";
    });
  });

  await t.test("a spend limit goes to the fallback at once", async () => {
    await works(host, ["provider", "use", "blind", "--fallback"]);
    const before = (await attempts(host)).length;
    model.queue.push({ status: 400, message: "You have reached your specified API usage limits." }, saying("spare"));
    assert.deepEqual(await host.say("Anyone?"), ["spare"]);
    assert.deepEqual(
      (await attempts(host)).slice(before).map((row) => row.provider),
      ["mock", "blind"],
    );
    await host.api("PUT", "/bots/main/provider", { name: null, fallback: true });
  });

  await t.test("reasoning in tags is kept as reasoning and is no part of the reply", async () => {
    await use(host, "chat");
    const piece = (content, reason) => sse({ choices: [{ delta: { content }, finish_reason: reason }] });
    scripted.answers.push((response) => response.end(piece("<thi") + piece("nk>musing</think>Four.", "stop")));
    assert.deepEqual(await host.say("Two and two?"), ["Four."]);

    const headers = { authorization: `Bearer ${host.token}` };
    const live = await fetch(`${host.url}/api/v1/bots/main/stream`, { headers });
    scripted.answers.push(async (response) => {
      response.write(piece("pondering"));
      for await (const chunk of live.body) if (Buffer.from(chunk).includes("pondering")) break;
      response.end(piece("</think>Five.", "stop"));
    });
    assert.deepEqual(await host.say("And one?"), ["Five."]);
    const items = (await transcript(host))
      .map((entry) => entry.record?.item)
      .filter(Boolean)
      .slice(-6);
    const thoughts = items.filter((item) => item.type === "reasoning").map((item) => item.text);
    assert.deepEqual(thoughts, ["musing", "pondering"]);
  });

  await t.test("reasoning at the start of a sent message is left out, and a mention of its tags is not", async () => {
    const call = (index, name, args) => ({
      index,
      id: `c${index}`,
      function: { name, arguments: JSON.stringify(args) },
    });
    const texts = ["<think>musing</think>\nSix.", "R1 writes <think>this</think> first."];
    const tool_calls = [...texts.map((text, index) => call(index, "terminal_send", { text })), call(2, "end_turn", {})];
    scripted.answers.push((response) =>
      response.end(sse({ choices: [{ delta: { tool_calls }, finish_reason: "tool_calls" }] })),
    );
    assert.deepEqual(await host.say("And one more?"), ["Six.", texts[1]]);
  });

  await t.test("a message's phase is kept through a restart and sent back", async () => {
    await use(host, "responses");
    const message = (phase, text) => ({ type: "message", phase, content: [{ type: "output_text", text }] });
    const answer =
      (...output) =>
      (response) =>
        response.end(JSON.stringify({ object: "response", output }));
    scripted.answers.push(answer(message("commentary", "Counting."), message("final_answer", "Six.")));
    assert.deepEqual(await host.say("And one more?"), ["Counting.\n\nSix."]);
    await host.stop();
    await host.start();
    scripted.answers.push(answer(message(undefined, "Seven.")));
    await host.say("And another?");
    assert.deepEqual(
      scripted.bodies.at(-1).input.flatMap((item) => item.phase ?? []),
      ["commentary", "final_answer"],
    );
  });

  await t.test("Ollama's small window stops the bot with the cure, and the cure works", async () => {
    await use(host, "local");
    await until("its figures", async () =>
      /Images +yes +the server/.test(await works(host, ["provider", "show", "local"])),
    );
    await tell(host, "Is there room?");
    assert.match(await alarm(host, "prefix"), /only 1024 tokens.*OLLAMA_CONTEXT_LENGTH=64000/);
    assert.match(await works(host, ["provider", "show", "local"]), /OLLAMA_CONTEXT_LENGTH=64000/);
    assert.equal(ollama.chats, 0);

    Object.assign(ollama, { window: 64000, isLoaded: false });
    assert.match(await works(host, ["provider", "test"]), /Window +64000\n/);
    await replied(host, "Room enough.");
  });
});
