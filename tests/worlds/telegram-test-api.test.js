// The Telegram World against telegram-test-api, an emulator of the Bot API by other authors.

import assert from "node:assert/strict";
import http from "node:http";
import test from "node:test";
import TelegramServer from "telegram-test-api";
import { calling } from "../support/bot.js";
import { listen } from "../support/peers.js";
import { ChatBot } from "./support/chat-bot.js";

const TOKEN = "666:emulated";

test("telegram with telegram-test-api", async (t) => {
  const server = new TelegramServer({ host: "127.0.0.1" });
  // Its own `start` cannot take a free port.
  const { address } = await listen(t, http.createServer(server.webServer));
  server.config.apiURL = `http://${address}`;
  const config = { api: server.config.apiURL, chats: ["-55"] };
  const bot = await ChatBot.start(t, { name: "telegram", config, secrets: { token: TOKEN } });
  const client = (options) => server.getClient(TOKEN, { userId: 11, timeout: 30_000, ...options });
  const [alone, group] = [client({ chatId: 11 }), client({ chatId: -55, type: "group", chatTitle: "Choir" })];
  const received = async (chat) => (await chat.getUpdates()).result.map(({ message }) => message.text);

  await t.test("a person writes, is picked on the page, and gets the model's answer", async () => {
    await bot.badge(/Account/, /@TestNameBot/);
    await alone.sendCommand(alone.makeCommand("/start"));
    await bot.badge(/Not listed/, /\(id 11\)/);
    await bot.press("listen", { who: "person:11" });

    bot.answer(calling("telegram_send", { chat: "11", text: "Hello, 你好" }));
    await alone.sendMessage(alone.makeMessage("Good evening"));
    await bot.answered("Good evening");
    assert.deepEqual(await received(alone), ["Hello, 你好"]);
    assert.deepEqual(await bot.stored("/start"), []);
  });

  await t.test("a command for the bot brings in the group's talk, and a long answer arrives in parts", async () => {
    bot.answer(calling("telegram_send", { chat: "-55", text: `${"a".repeat(3000)}\n\n${"b".repeat(3000)}` }));
    await group.sendMessage(group.makeMessage("Rehearsal is at eight"));
    await group.sendCommand(group.makeCommand("/when@TestNameBot please"));
    const { text } = await bot.answered("/when");

    assert.match(text, /in "Choir.*" \(id -55\), message \d+, to you/);
    await bot.requestWith("Rehearsal is at eight");
    assert.deepEqual(await received(group), ["a".repeat(3000), "b".repeat(3000)]);
    await bot.lamp("online");
    await bot.assertSound();
  });
});
