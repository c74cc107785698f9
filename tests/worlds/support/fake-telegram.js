// The Bot API on loopback, written from its documentation: long polling, offsets, files and its errors.

import { EventEmitter, once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../support/peers.js";

const ME = { id: 7000, is_bot: true, first_name: "Helper", username: "helper_bot" };

const refusal = (code, description, parameters) => ({ ok: false, error_code: code, description, parameters });

async function fieldsOf(request) {
  const type = request.headers["content-type"] ?? "";
  const body = new Response(await buffer(request), { headers: { "content-type": type } });
  return type.startsWith("multipart/") ? Object.fromEntries(await body.formData()) : body.json();
}

export class FakeTelegram {
  groupsSetting = "chats";
  groups = ["-100501", "-100502"];
  people = ["4101", "4202"];
  limit = 4096;
  hasNames = true;
  keepsBacklog = true;
  secrets = { token: "7000:first-Token_value" };
  /** Updates that no poll has confirmed. */
  updates = [];
  nextUpdate = 900;
  /** Each call, as `{ method, fields }`, and each message accepted. */
  calls = [];
  sent = [];
  /** Maps a method to answers that replace its next ones: a body, or a function of the response. */
  #scripts = {};
  #files = new Map();
  #nextMessage = 1;
  /** Maps the id of each message to its topic, if it has one. */
  #topics = new Map();
  #news = new EventEmitter();
  #isDown = false;

  static async start(test) {
    const fake = new this();
    const serve = (request, response) => fake.#serve(request, response).catch(() => response.destroy());
    fake.peer = await listen(test, http.createServer(serve));
    return fake;
  }

  get mount() {
    const config = { api: `http://${this.peer.address}`, chats: [this.groups[0]], owners: [this.people[0]] };
    return { name: "telegram", config, secrets: { ...this.secrets } };
  }

  /** Queues an update, numbered unless it says otherwise. */
  push(update) {
    this.updates.push({ update_id: this.nextUpdate++, ...update });
    this.#news.emit("news");
  }

  /** Further members go into the message as they are. */
  message({ group, person = this.people[0], text, mention, name = "Member", ...more }) {
    const from = { id: Number(person), is_bot: false, first_name: name };
    const chat = group ? { id: Number(group), type: "supergroup", title: "Garden" } : { ...from, type: "private" };
    const words = mention
      ? { text: `@${ME.username} ${text}`, entities: [{ type: "mention", offset: 0, length: ME.username.length + 1 }] }
      : { text };
    this.#topics.set(this.#nextMessage, more.message_thread_id);
    return { message_id: this.#nextMessage++, date: Math.floor(Date.now() / 1000), from, chat, ...words, ...more };
  }

  post(what) {
    this.push({ message: this.message(what) });
  }

  /** Gives the members that describe a file in a message. */
  file(bytes, more = {}) {
    const id = `file${this.#files.size}`;
    this.#files.set(id, Buffer.from(bytes));
    return { file_id: id, file_unique_id: id, file_size: bytes.length, ...more };
  }

  speak(bot, { group, person }, text) {
    return bot.call("telegram", "telegram_send", { chat: group ?? person, text });
  }

  script(method, ...answers) {
    (this.#scripts[method] ??= []).push(...answers);
  }

  refuse(method, code, description, parameters) {
    this.script(method, refusal(code, description, parameters));
  }

  refuseNext(reason) {
    this.refuse("sendMessage", 403, `Forbidden: ${reason}`);
  }

  callsOf(method) {
    return this.calls.filter((call) => call.method === method);
  }

  dropConnections() {
    for (const socket of this.peer.open) socket.destroy();
  }

  outage() {
    this.#isDown = true;
    this.dropConnections();
    return () => (this.#isDown = false);
  }

  async #serve(request, response) {
    if (this.#isDown) return response.writeHead(502).end("<h1>Bad Gateway</h1>");
    const [, isFile, token, path] = /^(\/file)?\/bot([^/]+)\/(.+)$/.exec(request.url) ?? [];
    const method = isFile ? "download" : path;
    const fields = isFile ? { path } : await fieldsOf(request);
    this.calls.push({ method, fields });
    const answer =
      token === this.secrets.token
        ? (this.#scripts[method]?.shift() ?? (await this.#answer(method, fields, response)))
        : refusal(401, "Unauthorized");
    if (typeof answer === "function") return answer(response);
    response.writeHead(answer.error_code ?? 200, { "content-type": "application/json" }).end(JSON.stringify(answer));
  }

  async #answer(method, fields, response) {
    const ok = (result) => ({ ok: true, result });
    if (method === "getMe") return ok(ME);
    if (method === "getUpdates") return ok(await this.#poll(fields, response));
    if (method === "sendChatAction") return ok(true);
    if (method === "getFile") return ok({ file_id: fields.file_id, file_path: `documents/${fields.file_id}` });
    if (method === "download") return () => response.end(this.#files.get(fields.path.replace("documents/", "")));
    if (method === "sendMediaGroup") return this.#acceptAlbum(fields);
    if (!["sendMessage", "sendPhoto", "sendDocument"].includes(method)) return refusal(404, "Not Found");
    return this.#accept(method, fields);
  }

  #acceptAlbum({ media, ...fields }) {
    const items = JSON.parse(media).map((item) => ({ ...item, file: fields[item.media.replace("attach://", "")] }));
    const isSound =
      items.length >= 2 && items.length <= 10 && items.every(({ file, type }) => file && type === items[0].type);
    if (!isSound) return refusal(400, "Bad Request: wrong media group");
    const answers = items.map((item) => this.#accept("sendMediaGroup", { ...fields, ...item }));
    return answers.find(({ ok }) => !ok) ?? { ok: true, result: answers.map(({ result }) => result) };
  }

  #accept(method, fields) {
    const parsed = (value) => (typeof value === "string" ? JSON.parse(value) : value);
    const text = fields.text ?? fields.caption ?? "";
    const entities = parsed(method === "sendMessage" ? fields.entities : fields.caption_entities) ?? [];
    const reply = parsed(fields.reply_parameters);
    const objection = [
      method === "sendMessage" && !text.trim() && "message text is empty",
      fields.text?.length > this.limit && "message is too long",
      fields.caption?.length > 1024 && "message caption is too long",
      reply &&
        !reply.allow_sending_without_reply &&
        !this.#topics.has(reply.message_id) &&
        "message to be replied not found",
    ].find(Boolean);
    if (objection) return refusal(400, `Bad Request: ${objection}`);

    const [id, topic] = [this.#nextMessage++, fields.message_thread_id ?? this.#topics.get(reply?.message_id)];
    this.#topics.set(id, topic);
    this.sent.push({ id, method, fields, to: String(fields.chat_id), text, topic, entities });
    const place = topic && { message_thread_id: Number(topic), is_topic_message: true };
    return { ok: true, result: { message_id: id, ...place } };
  }

  async #poll({ offset = 0, timeout = 0 }, response) {
    this.updates = this.updates.filter((update) => update.update_id >= offset);
    if (this.updates.length === 0 && timeout > 0) {
      const over = new AbortController();
      const timer = setTimeout(() => over.abort(), timeout * 1000);
      response.on("close", () => over.abort());
      await once(this.#news, "news", { signal: over.signal }).catch(() => {});
      clearTimeout(timer);
    }
    return this.updates.slice(0, 100);
  }
}
