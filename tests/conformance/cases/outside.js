// What the host keeps for a plugin, and the network.

import assert from "node:assert/strict";
import { serve } from "../../support/model.js";
import { until } from "../../support/host.js";
import { webServer } from "../../support/peers.js";
import { FOREIGN } from "./values.js";

export const outside = {
  async "state is stored, survives a restart and can be deleted"({ bot }) {
    const key = "clé";
    await bot.answers("remember", { key, value: FOREIGN });

    await bot.post("worlds/conformance/restart");

    assert.equal(await bot.answers("recall", { key }), FOREIGN);
    await bot.answers("remember", { key });
    assert.equal(await bot.answers("recall", { key }), "nothing");
  },

  async "a new setting reaches the running plugin and its prompt"({ bot, server }) {
    assert.equal(await bot.answers("word"), "plain");
    const hears = await bot.expectNote("word 世界");

    await bot.mount("conformance", { config: { server: server.address, word: "世界" } });

    await hears();
    assert.equal(await bot.answers("word"), "世界");
    await bot.turn("look again");
    await until("the new prompt", async () => (await bot.prefix()).includes("The word is 世界."));
  },

  async "history keeps the newest or the oldest matches of a kind, and gives them in order"({ bot }) {
    const cursors = [];
    for (const text of ["Needle 1", "Needle 2", "Needle 3"]) {
      await bot.answers("push", { text });
      cursors.push((await bot.event(text)).cursor);
    }
    const kind = "conformance.note";
    const notes = (await bot.events()).filter(({ type }) => type === kind).map(({ cursor }) => cursor);
    const past = async (args) => JSON.parse(await bot.answers("past", { kind, ...args }));

    assert.deepEqual(await past({ text: "needle" }), cursors.slice(1));
    assert.deepEqual(await past({ text: "needle", oldest: true }), cursors.slice(0, 2));
    assert.deepEqual(await past({}), cursors.slice(1));
    assert.deepEqual(await past({ oldest: true }), notes.slice(0, 2));
    assert.deepEqual(await past({ kind: "other" }), []);
  },

  async "a second mount knows its tool prefix"({ bot, server, t }) {
    await bot.mount("second", { plugin: "conformance", toolPrefix: "two_", config: { server: server.address } });
    t.after(() => bot.api("DELETE", "/bots/main/worlds/second"));

    assert.equal(await bot.answers("prefix"), "[]");
    assert.equal(await bot.answers("two_prefix", {}, "second"), "[two_]");
  },

  async "a secret can be stored and revealed"({ bot }) {
    assert.match(await bot.refuses("login"), /login/);

    assert.equal(await bot.answers("login", { value: "pässword" }), "pässword");
    assert.equal(await bot.answers("login"), "pässword");
  },

  async "a request has its method, headers and body, and a secret only when it asks"({ bot, server }) {
    const sent = async (args) => {
      assert.equal(await bot.answers("fetch", { url: `${server.url}/a?b=c`, ...args }), "200 hello");
      const { method, url, body, headers } = server.requests.at(-1);
      return [method, url, body, headers["x-guest"], headers.authorization];
    };

    assert.deepEqual(await sent({}), ["GET", "/a?b=c", "", "conformance", undefined]);
    assert.deepEqual(await sent({ body: FOREIGN, signed: true }), [
      ...["POST", "/a?b=c", FOREIGN],
      ...["conformance", "Bearer open-sesame"],
    ]);
  },

  async "redirects are followed"({ bot, server }) {
    assert.equal(await bot.answers("fetch", { url: `${server.url}/redirect?to=/landing` }), "200 hello");
  },

  async "a server outside the grant is not reached"({ bot, t }) {
    const stranger = await webServer(t);

    assert.match(await bot.refuses("fetch", { url: stranger.url }), /127\.0\.0\.1/);
    await bot.refuses("socket", { url: `ws://${stranger.address}`, text: "hello?" });

    assert.equal(stranger.connections, 0);
  },

  async "a WebSocket carries text both ways, and is closed"({ bot, server }) {
    assert.equal(await bot.answers("socket", { url: `ws://${server.address}/feed`, text: FOREIGN }), FOREIGN);

    assert.deepEqual(server.frames, [FOREIGN]);
    await until("the socket to close", () => server.client.readyState === server.client.CLOSED);
  },

  async "an error status is an answer, and a long body is read whole"({ bot, t }) {
    const body = Buffer.from(FOREIGN.repeat(5000));
    // An odd size cuts characters in two.
    const size = 4099;
    const url = await serve(t, (_, response) => {
      response.writeHead(418);
      for (let start = 0; start < body.length; start += size) response.write(body.subarray(start, start + size));
      response.end();
    });
    await bot.mount("conformance", { config: { server: url } });

    assert.equal(await bot.answers("fetch", { url }), `418 ${body}`);
  },

  async "a stored timer becomes an event"({ bot }) {
    await bot.answers("timer", { id: "far", ms: 3_600_000, text: "not yet" });
    await bot.answers("timer", { id: "near", ms: 50, text: "ring 🔔" });

    await bot.turnWith((await bot.event("ring 🔔")).cursor);

    const { timers } = await bot.get("timers");
    assert.deepEqual(
      timers.map(({ id, payload }) => [id, JSON.parse(payload)]),
      [["far", { text: "not yet" }]],
    );
    assert.ok(Math.abs(new Date(timers[0].at) - Date.now() - 3_600_000) < 60_000, JSON.stringify(timers));
  },

  async "the language's own logging reaches the host's log at its level"({ bot }) {
    await bot.answers("log", { text: "mind the 100%s gap 世界" });

    await until("the line", () => /WARN.*mind the 100%s gap 世界/.test(bot.output));
  },
};
