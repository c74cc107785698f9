// The part of onebot.test.js that is about the connection, in both directions.

import assert from "node:assert/strict";
import { once } from "node:events";
import { behavesLikeAChatWorld } from "./support/chat-suite.js";
import { FakeOneBot } from "./support/onebot-fake.js";
import { mountOwnBuild } from "./support/own-build.js";

const [group, person] = ["20001", "30001"];

export async function forward(t) {
  const { qq, bot } = await FakeOneBot.withBot(t);

  await t.test("a refused token turns the lamp red, in the handshake or after it, and a new one mends it", async () => {
    qq.token = "second-onebot-token";
    for (qq.refusesLate of [false, true]) {
      await bot.press("reconnect");
      await bot.lamp("error", /refuses the token/);
    }
    assert.match((await qq.speak(bot, { group }, "in vain")).text, /was not sent.*no connection/);
    await bot.remount({}, { token: qq.token });
    await bot.lamp("online");
    assert.equal(bot.requests.length, 0);
  });

  await t.test("a reverse connection is turned away while `url` is set", async () => {
    await qq.dial(bot);
    await bot.trouble(/turned away: `url` is set/);
  });

  await t.test("what was written meanwhile is fetched, but nothing from before a chat was listed", async () => {
    qq.post({ person, text: "still there" });
    await bot.answered("still there");
    qq.post({ person: qq.people[1], text: "as a stranger" });
    await bot.badge(/Not listed/, new RegExp(qq.people[1]));
    await bot.press("listen", { who: `person:${qq.people[1]}` });
    await bot.kill();
    for (const to of [{ person: qq.people[1] }, { group, person }])
      qq.post({ ...to, text: `missed ${to.group ?? "alone"}` });
    await bot.start();

    await bot.heard(`missed ${group}`);
    assert.deepEqual([(await bot.stored("missed alone")).length, await bot.stored("as a stranger")], [1, []]);
  });
}

export async function reverse(t) {
  const { qq, bot } = await FakeOneBot.withBot(t, "reverse");
  await behavesLikeAChatWorld(t, bot, qq);

  await t.test("a wrong token, another role and a second account are turned away", async () => {
    await assert.rejects(qq.dial(bot, { authorization: "Bearer wrong" }), /40[13]/);
    for (const headers of [{ "x-client-role": "Event" }, { "x-self-id": 99999 }]) {
      const [code] = await once(await qq.dial(bot, headers), "close");
      assert.equal(code, 1008);
    }
    await bot.trouble(/only a Universal client/);
    await bot.trouble(/another account/);
    assert.ok(!(await qq.speak(bot, { group }, "undisturbed")).failed);
  });

  await t.test("a new connection replaces the old, and the lamp says when there is none", async () => {
    qq.paused = true;
    const replaced = once(qq.socket, "close");
    await qq.dial(bot, {}, (socket) => qq.serve(socket));
    await replaced;
    assert.ok(!(await qq.speak(bot, { group }, "on the new one")).failed);

    qq.socket.close(1001, "going away");
    await bot.lamp("error", /going away/);
    qq.paused = false;
    await bot.lamp("online");
  });

  await t.test("a new token ends the connection that was made with the old", async () => {
    const closed = once(qq.socket, "close");
    await bot.remount({}, { token: "second-onebot-token" });
    await closed;
    await bot.lamp("offline", /Waiting/);
  });
}

export async function upgrading(t) {
  const { qq, bot } = await FakeOneBot.withBot(t, "reverse");
  const upgrade = await mountOwnBuild(bot, qq.secrets);
  const event = qq.post({ person, text: "before the upgrade" });
  await bot.answered("before the upgrade");
  await upgrade();
  await bot.lamp("online");
  qq.emit(event);
  qq.post({ person, text: "after the upgrade" });

  await bot.answered("after the upgrade");
  assert.equal((await bot.stored("before the upgrade")).length, 1);
}
