// A OneBot v11 server on loopback, written from the standard, with a forward or a reverse WebSocket.

import { once } from "node:events";
import http from "node:http";
import { WebSocket, WebSocketServer } from "ws";
import { listen } from "../../support/peers.js";
import { ChatBot } from "./chat-bot.js";
import { fileHost } from "./file-host.js";
import { inTurn } from "./in-turn.js";

export const ME = 10000;

export function segment(type, data) {
  return { type, data };
}

export function picture(qq, bytes, more) {
  return segment("image", { file: "a.image", url: qq.files.offer(bytes), ...more });
}

function failure(wording, retcode = 100) {
  return { status: "failed", retcode, data: null, wording };
}

const ok = (data) => ({ status: "ok", retcode: 0, data });

export class FakeOneBot {
  groups = ["20001", "20002"];
  people = ["30001", "30002"];
  groupsSetting = "groups";
  limit = 1500;
  hasNames = true;
  keepsBacklog = true;
  token = "first-onebot-token";
  secrets = { token: this.token };
  /** As some servers do, it takes a connection with a wrong token and then refuses in a frame. */
  refusesLate = false;
  sent = [];
  uploads = [];
  typing = [];
  /** By id, the bytes that NapCat's `download_file_stream` gives. */
  stored = {};
  /** Each takes the place of one answer to a message. */
  #refusals = [];
  #messages = [];
  /** The event of each message that people wrote. */
  #history = [];
  #isDown = false;

  /** Gives `{ qq, bot }`, with the World online. No setting is left at a default that names QQ's servers. */
  static async withBot(test, direction = "forward") {
    const qq = new this();
    qq.files = await fileHost(test);
    const config = { file_hosts: [qq.files.address], file_mib: 1, groups: [qq.groups[0]], owners: [qq.people[0]] };
    if (direction === "forward") config.url = `ws://${await qq.#listen(test)}`;
    const bot = await inTurn(() => ChatBot.start(test, { name: "onebot", config, secrets: qq.secrets }));
    if (direction === "reverse") {
      await bot.lamp("offline", /Waiting .* \/hooks\/main\/onebot$/);
      qq.#keepDialling(test, bot);
    }
    await bot.lamp("online");
    return { qq, bot };
  }

  async #listen(test) {
    const sockets = new WebSocketServer({ noServer: true });
    const server = http.createServer().on("upgrade", (request, connection, head) => {
      if (this.#isDown) return connection.destroy();
      const knowsToken = request.headers.authorization === `Bearer ${this.token}`;
      if (!knowsToken && !this.refusesLate) return connection.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      sockets.handleUpgrade(request, connection, head, (socket) => {
        if (knowsToken) return this.serve(socket);
        socket.send(JSON.stringify({ ...failure("wrong token", 1403), echo: null }));
        socket.close();
      });
    });
    this.outage = () => {
      this.#isDown = true;
      this.socket.terminate();
      return () => (this.#isDown = false);
    };
    return (await listen(test, server)).address;
  }

  /** Gives the socket once it is open, and fails if the handshake does. */
  async dial(bot, headers = {}, opened = () => {}) {
    const usual = { authorization: `Bearer ${this.token}`, "x-self-id": ME, "x-client-role": "Universal" };
    const url = `${bot.url.replace("http", "ws")}/hooks/main/onebot`;
    const socket = new WebSocket(url, { headers: { ...usual, ...headers } });
    socket.on("error", () => {}).on("open", () => opened(socket));
    await once(socket, "open");
    return socket;
  }

  #keepDialling(test, bot) {
    let isDialling = false;
    const timer = setInterval(async () => {
      if (isDialling || this.paused || this.socket?.readyState === WebSocket.OPEN) return;
      isDialling = true;
      await this.dial(bot, {}, (socket) => this.serve(socket)).catch(() => {});
      isDialling = false;
    }, 50);
    test.after(() => clearInterval(timer));
  }

  serve(socket) {
    this.socket = socket;
    socket.on("error", () => {});
    socket.on("message", (text) => {
      const { action, params, echo } = JSON.parse(text);
      for (const answer of [this.#answer(action, params) ?? []].flat())
        socket.send(JSON.stringify({ ...answer, echo }));
    });
    this.emit({ post_type: "meta_event", meta_event_type: "lifecycle", sub_type: "connect" });
  }

  #answer(action, params) {
    const { group_id, user_id, message_id } = params;
    const earlier = this.#messages[message_id - 1];
    const send = (to) => this.#refusals.shift() ?? this.#accept(to, params.message);
    const actions = {
      get_login_info: () => ok({ user_id: ME, nickname: "岛民" }),
      get_status: () => ok({ online: true, good: true }),
      get_group_info: () => ok({ group_id, group_name: `群 ${group_id}` }),
      get_msg: () => (earlier ? ok({ message_id, ...earlier }) : failure("no such message")),
      get_group_member_info: () => ok({ group_id, user_id, nickname: "某人", card: `成员 ${user_id}` }),
      get_group_msg_history: () => this.#newest(params.count, (event) => event.group_id === group_id),
      get_friend_msg_history: () => this.#newest(params.count, (event) => !event.group_id && event.user_id === user_id),
      download_file_stream: () => this.#stream(params),
      set_input_status: () => (this.typing.push(params), ok(null)),
      upload_group_file: () => this.#upload(group_id, params),
      upload_private_file: () => this.#upload(user_id, params),
      send_group_msg: () => send(group_id),
      send_private_msg: () => send(user_id),
    };
    return action in actions ? actions[action]() : failure("no such action", 1404);
  }

  #newest(count, isOfChat) {
    const messages = this.#history.filter(isOfChat).slice(-count);
    return messages.length > 0 ? ok({ messages }) : failure("no such message", 1200);
  }

  #stream({ file_id, chunk_size }) {
    const bytes = this.stored[file_id];
    if (!bytes) return failure("file not found", 1200);
    const chunks = Array.from({ length: Math.ceil(bytes.length / chunk_size) }, (_, index) => {
      const data = bytes.subarray(index * chunk_size, (index + 1) * chunk_size).toString("base64");
      return { type: "stream", data_type: "file_chunk", index, data };
    });
    const last = { type: "response", data_type: "file_complete", total_bytes: bytes.length };
    return [{ type: "stream", data_type: "file_info", file_size: bytes.length }, ...chunks, last].map(ok);
  }

  #upload(to, { file, name }) {
    if (!to || !name || !file?.startsWith("base64://")) return failure("bad request", 1400);
    this.uploads.push({ to: String(to), name, bytes: Buffer.from(file.slice("base64://".length), "base64") });
    return ok({ file_id: "uploaded" });
  }

  #accept(to, message) {
    if (message.length === 0) return failure("the message is empty", 1400);
    const text = message.map(({ data }) => data.text ?? "").join("");
    if (typeof to !== "number" || text.length > this.limit) return failure("bad request", 1400);
    const sender = { user_id: ME, nickname: "岛民" };
    const message_id = this.#messages.push({ sender, message });
    this.sent.push({ to: String(to), text, message, message_id });
    // Some servers report the account's own messages too.
    this.emit({ post_type: "message", message_type: "group", group_id: to, user_id: ME, message_id, sender, message });
    return ok({ message_id });
  }

  emit(fields) {
    const event = { time: Math.floor(Date.now() / 1000), self_id: ME, ...fields };
    this.socket.send(JSON.stringify(event), () => {});
    return event;
  }

  /** `message` takes the place of the text, as segments or a string of CQ codes. Gives the event. */
  post({ group, person, text, mention, name = "某人", card = "", message }) {
    message ??= [...(mention ? [segment("at", { qq: String(ME) })] : []), segment("text", { text })];
    const sender = { user_id: Number(person), nickname: name, card };
    const where = group ? { message_type: "group", group_id: Number(group) } : { message_type: "private" };
    const message_id = this.#messages.push({ sender, message });
    const event = this.emit({ post_type: "message", ...where, user_id: sender.user_id, message_id, sender, message });
    this.#history.push(event);
    return event;
  }

  async speak(bot, to, text, more = {}) {
    const drafted = await bot.call("onebot", "onebot_draft", { ...to, text, ...more });
    return drafted.failed ? drafted : bot.call("onebot", "onebot_confirm", { draft: /\d+/.exec(drafted.text)[0] });
  }

  refuseNext(reason) {
    this.#refusals.push(failure(reason));
  }
}
