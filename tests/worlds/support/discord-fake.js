// Discord on loopback, written from its documentation: one server, and the part of the HTTP API that a bot chats with.

import http from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../support/peers.js";
import { ChatBot } from "./chat-bot.js";
import { Gateway } from "./discord-gateway.js";
import { fileHost } from "./file-host.js";
import { inTurn } from "./in-turn.js";

export const [GUILD, ROLE, THREAD] = ["5000", "5001", "2100"];
const EPOCH = 1_420_070_400_000;

async function payloadOf(request) {
  const body = new Response(await buffer(request), { headers: { "content-type": request.headers["content-type"] } });
  if (!/^multipart/.test(request.headers["content-type"])) return body.json().catch(() => ({}));
  const form = await body.formData();
  const payload = JSON.parse(form.get("payload_json"));
  const read = async (file) => ({ name: file.name, type: file.type, bytes: Buffer.from(await file.arrayBuffer()) });
  return { ...payload, files: await Promise.all(payload.attachments.map(({ id }) => read(form.get(`files[${id}]`)))) };
}

export class FakeDiscord {
  groups = ["2001", "2002"];
  people = ["3001", "3002"];
  groupsSetting = "channels";
  limit = 2000;
  hasNames = true;
  keepsBacklog = true;
  token = "first.discord-token";
  secrets = { token: this.token };
  me = { id: "1000", username: "islander", global_name: null, bot: true };
  gateway = new Gateway(this);
  sent = [];
  /** Each request to the API, as `{ route }`. */
  requests = [];
  /** Each takes the place of one answer to a message. */
  #refusals = [];
  #messages = [];
  #isDown = false;
  #channels = [
    { id: "2001", type: 0, name: "general", parent_id: "2000" },
    { id: "2002", type: 0, name: "offtopic", parent_id: "2000" },
    { id: THREAD, type: 11, name: "a thread", parent_id: "2001" },
  ];

  /** Gives `{ discord, bot }`, with the World online. No setting is left at a default that names Discord itself. */
  static async withBot(test) {
    const discord = new this();
    const server = http.createServer((request, response) => discord.#serve(request, response));
    server.on("upgrade", (request, socket, head) =>
      discord.#isDown ? socket.destroy() : discord.gateway.accept(request, socket, head),
    );
    discord.address = (await listen(test, server)).address;
    discord.files = await fileHost(test);
    const config = {
      api: `http://${discord.address}/api/v10`,
      gateway_hosts: [discord.address],
      file_hosts: [discord.files.address],
      file_mib: 1,
      channels: [discord.groups[0]],
      owners: [discord.people[0]],
    };
    const bot = await inTurn(() => ChatBot.start(test, { name: "discord", config, secrets: discord.secrets }));
    await bot.lamp("online");
    return { discord, bot };
  }

  #history(channel) {
    return this.#messages.filter((message) => message.channel_id === channel);
  }

  guild() {
    const all = this.#channels.map((one) => ({ ...one, last_message_id: this.#history(one.id).at(-1)?.id ?? null }));
    const roles = [
      { id: GUILD, name: "@everyone" },
      { id: ROLE, name: "islander", tags: { bot_id: this.me.id } },
    ];
    return { id: GUILD, name: "A server", roles, channels: all.slice(0, 2), threads: all.slice(2) };
  }

  #create(channel_id, fields, member) {
    const id = String((BigInt(Date.now() - EPOCH) << 22n) + BigInt(this.#messages.length));
    const empty = { type: 0, edited_timestamp: null, mentions: [], mention_roles: [], attachments: [], embeds: [] };
    const message = { id, channel_id, ...empty, ...fields };
    this.#messages.push(message);
    const inGuild = this.#channels.some((channel) => channel.id === channel_id);
    const event = inGuild ? { ...message, guild_id: GUILD, member } : message;
    this.gateway.dispatch("MESSAGE_CREATE", event);
    return event;
  }

  /** A person's direct channel has their id after a 9. Further fields go into the message. Gives the event's data. */
  post({ group, person, text = "", mention, name = null, nick = null, ...fields }) {
    const author = { id: person, username: `user${person}`, global_name: name };
    const words = mention ? { content: `<@${this.me.id}> ${text}`, mentions: [this.me] } : { content: text };
    return this.#create(group ?? `9${person}`, { author, ...words, ...fields }, { nick });
  }

  attachment(bytes, more = {}) {
    const url = this.files.offer(bytes);
    return { id: "1", filename: "cat.png", content_type: "image/png", size: bytes?.length ?? 1, url, ...more };
  }

  speak(bot, { group, person }, text, more = {}) {
    return bot.call("discord", "discord_send", { chat: group ?? person, text, ...more });
  }

  refuseNext(message) {
    this.#refusals.push([403, { code: 50013, message }]);
  }

  outage() {
    this.#isDown = true;
    this.gateway.cut();
    return () => (this.#isDown = false);
  }

  async #serve(request, response) {
    if (this.#isDown) return response.writeHead(503).end("upstream connect error");
    const route = `${request.method} ${request.url.replace("/api/v10", "")}`;
    this.requests.push({ route });
    const [status, body] = this.#answer(route, request.headers, await payloadOf(request));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  }

  #answer(route, headers, payload) {
    if (!/^DiscordBot \(https?:\S+, .+\)/.test(headers["user-agent"])) return [403, { message: "bad user agent" }];
    if (headers.authorization !== `Bot ${this.token}`) return [401, { code: 0, message: "401: Unauthorized" }];
    const [id] = /(?<=channels\/)\d+/.exec(route) ?? [];
    const channel = this.#channels.find((known) => known.id === id);
    if (id && !channel && !id.startsWith("9")) return [404, { code: 10003, message: "Unknown Channel" }];
    const session_start_limit = { total: 1000, remaining: 1000, reset_after: 3_600_000 };
    const routes = {
      "GET /users/@me": () => [200, this.me],
      "GET /gateway/bot": () => [200, { url: `ws://${this.address}`, shards: 1, session_start_limit }],
      [`GET /guilds/${GUILD}/roles`]: () => [200, this.guild().roles],
      "POST /users/@me/channels": () => [200, { id: `9${payload.recipient_id}`, type: 1 }],
      [`GET /channels/${id}`]: () => [200, channel ? { ...channel, guild_id: GUILD } : { id, type: 1 }],
      [`GET /channels/${id}/messages?limit=100`]: () => [200, this.#history(id).slice(-100).reverse()],
      [`POST /channels/${id}/typing`]: () => [204],
      [`POST /channels/${id}/messages`]: () =>
        this.#refusals.shift() ?? this.#accept(id, channel ? id : id.slice(1), payload),
    };
    return routes[route]?.() ?? [404, { code: 0, message: "404: Not Found" }];
  }

  #accept(channel, to, payload) {
    const { content = "", nonce, files } = payload;
    if (!content.trim() && !files) return [400, { code: 50006, message: "Cannot send an empty message" }];
    if (content.length > this.limit || nonce?.length > 25 || files?.length > 10)
      return [400, { code: 50035, message: "Invalid Form Body" }];
    const message = this.#create(channel, { author: this.me, content, nonce });
    this.sent.push({ to, text: content, id: message.id, ...payload });
    return [200, message];
  }
}
