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

export function failure(wording, retcode = 100) {
  return { status: "failed", retcode, data: null, wording };
}

const ok = (data) => ({ status: "ok", retcode: 0, data });

export class FakeOneBot {
  groups = ["20001", "20002"];
  people = ["30001", "30002"];
  groupsSetting = "groups";
  limit = 1500;
  keepsBacklog = false;
  token = "first-onebot-token";
  secrets = { token: this.token };
  signedIn = true;
  /** As some servers do, it takes a connection with a wrong token and then refuses in a frame. */
  refusesLate = false;
  sent = [];
  /** Each takes the place of one answer to a message. */
  upsets = [];
  #messages = [];
  #attempts;

  /** Gives `{ qq, bot }`, with the World online. No setting is left at a default that names QQ's servers. */
  static async withBot(test, direction = "forward") {
    const qq = new this();
    qq.files = await fileHost(test);
    const config = { file_hosts: [qq.files.address], file_mib: 1, groups: [qq.groups[0]], people: [qq.people[0]] };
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
      if (this.#attempts?.push(Date.now())) return connection.destroy();
      const knowsToken = request.headers.authorization === `Bearer ${this.token}`;
      if (!knowsToken && !this.refusesLate) return connection.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      sockets.handleUpgrade(request, connection, head, (socket) => {
        if (knowsToken) return this.serve(socket);
        socket.send(JSON.stringify({ ...failure("wrong token", 1403), echo: null }));
        socket.close();
      });
    });
    this.outage = () => {
      this.#attempts = [];
      this.socket.terminate();
      return { attempts: this.#attempts, end: () => (this.#attempts = undefined) };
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
      const answer = this.#answer(action, params);
      if (answer) socket.send(JSON.stringify({ ...answer, echo }));
    });
    this.emit({ post_type: "meta_event", meta_event_type: "lifecycle", sub_type: "connect" });
  }

  #answer(action, params) {
    const { group_id, user_id, message_id } = params;
    const earlier = this.#messages[message_id - 1];
    const send = (to) => (this.upsets.length > 0 ? this.upsets.shift()() : this.#accept(to, params.message));
    const actions = {
      get_login_info: () => ok({ user_id: ME, nickname: "岛民" }),
      get_status: () => ok({ online: this.signedIn, good: true }),
      get_group_info: () => ok({ group_id, group_name: `群 ${group_id}` }),
      get_msg: () => (earlier ? ok({ message_id, ...earlier }) : failure("no such message")),
      send_group_msg: () => send(group_id),
      send_private_msg: () => send(user_id),
    };
    return action in actions ? actions[action]() : failure("no such action", 1404);
  }

  #accept(to, message) {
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

  heartbeat(interval = 30_000) {
    const status = { online: this.signedIn, good: true };
    this.emit({ post_type: "meta_event", meta_event_type: "heartbeat", status, interval });
  }

  /** `message` takes the place of the text, as segments or a string of CQ codes. Gives the event. */
  post({ group, person, text, mention, name = "某人", card = "", message }) {
    message ??= [...(mention ? [segment("at", { qq: String(ME) })] : []), segment("text", { text })];
    const sender = { user_id: Number(person), nickname: name, card };
    const where = group ? { message_type: "group", group_id: Number(group) } : { message_type: "private" };
    const message_id = this.#messages.push({ sender, message });
    return this.emit({ post_type: "message", ...where, user_id: sender.user_id, message_id, sender, message });
  }

  async speak(bot, to, text, more = {}) {
    const drafted = await bot.call("onebot", "onebot_draft", { ...to, text, ...more });
    return drafted.failed ? drafted : bot.call("onebot", "onebot_confirm", { draft: /\d+/.exec(drafted.text)[0] });
  }

  refuseNext(reason) {
    this.upsets.push(() => failure(reason));
  }
}
