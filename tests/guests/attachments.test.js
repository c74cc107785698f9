// Files on events and results: what the model gets, and which plugin may read them.

import assert from "node:assert/strict";
import test from "node:test";
import { Bot, calling, world } from "../support/bot.js";
import { bmp, sizeOf } from "../support/pictures.js";
import { frames, results } from "../support/requests.js";

const picture = [{ op: "push", text: "look", image: "pixels", trigger: "piggyback" }];
const images = (request) =>
  request.messages.flatMap((message) => message.content ?? []).flatMap((part) => part.image_url?.url ?? []);

test("a multimodal model gets the pictures of events and of tool results", async (t) => {
  const bot = await Bot.start(t, { provider: { multimodal: true }, worlds: { probe: world("plain") } });
  await bot.act("probe", [{ ...picture[0], image: String(bmp(2)) }]);

  const last = await bot.turn("wake", calling("act", { image: String(bmp(3)) }));

  const sizes = images(last).map((url) => sizeOf(Buffer.from(url.replace("data:image/png;base64,", ""), "base64")));
  assert.deepEqual(sizes, ["2x1", "3x1"]);
});

test("any other model gets a line in their place", async (t) => {
  const bot = await Bot.start(t, { worlds: { probe: world("plain") } });
  await bot.act("probe", picture);

  const request = await bot.turn("wake");

  assert.deepEqual(images(request), []);
  assert.match(frames(request)[0], /look\n +\[blob log:\S+ image\/png.*\] a picture/);
});

test("a World reads what it stored, and another's attachment only while a call names it", async (t) => {
  const bot = await Bot.start(t, {
    worlds: { owner: world("plain", {}, { tool_prefix: "owner_" }), other: world("plain") },
  });
  await bot.act("owner", picture);
  const [{ handle }] = (await bot.events({ source: "owner" }))[0].blobs;
  const read = { op: "attachment", handle };
  const readLater = async (mount) => {
    await bot.act(mount, { op: "spawn", step: [{ op: "await", text: "go" }, read] });
    await bot.act(mount, { op: "note", text: "go" });
    return bot.noted(mount, /^spawned/);
  };

  assert.deepEqual(results(await bot.turn("pass it on", calling("act", read)), "act"), ['"pixels"']);
  assert.match(await readLater("other"), /Denied/);
  assert.match(await readLater("owner"), /pixels/);
  assert.match(await readLater("persona"), /pixels/);
});
