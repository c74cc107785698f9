// Discord's gateway, version 10, as its documentation describes it.

import { WebSocketServer } from "ws";

/** The longest that the World takes, so that a beat that no test has asked for is rare. */
const INTERVAL_MS = 600_000;

export class Gateway {
  /** Each frame from the bot, as `{ op, d }`. */
  frames = [];
  /** The code of each closed connection. */
  closes = [];
  #server = new WebSocketServer({ noServer: true });
  #sessions = 0;

  constructor(discord) {
    this.discord = discord;
  }

  received(op) {
    return this.frames.filter((frame) => frame.op === op);
  }

  accept(request, connection, head) {
    const { search } = new URL(request.url, "ws://127.0.0.1");
    this.#server.handleUpgrade(request, connection, head, (socket) => {
      if (search !== "?v=10&encoding=json") return socket.close(4012, "Invalid API version");
      socket.on("error", () => {});
      socket.on("close", (code) => {
        this.closes.push(code);
        if (this.socket === socket && [1000, 1001].includes(code)) this.session = undefined;
      });
      socket.on("message", (text) => {
        const { op, d } = JSON.parse(text);
        this.frames.push({ op, d });
        if (op === 1) return this.#heartbeat(socket, d);
        if (d.token !== this.discord.token) return socket.close(4004, "Authentication failed");
        if (op === 2) return this.#identify(socket, d);
        return op === 6 ? this.#resume(socket, d) : socket.close(4001, "Unknown opcode");
      });
      socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: INTERVAL_MS }, s: null, t: null }));
    });
  }

  /** As a strict server might, it stops keeping the events that a heartbeat has named. */
  #heartbeat(socket, sequence) {
    if (this.socket === socket && this.session) this.session.forgotten = sequence ?? 0;
    socket.send(JSON.stringify({ op: 11 }));
  }

  #identify(socket, { properties }) {
    if (!properties?.os || !properties.browser || !properties.device) return socket.close(4002, "Decode error");
    const { me, address } = this.discord;
    const guild = this.discord.guild();
    this.socket = socket;
    this.session = { id: `session-${++this.#sessions}`, events: [], forgotten: 0 };
    this.dispatch("READY", {
      v: 10,
      user: me,
      guilds: [{ id: guild.id, unavailable: true }],
      session_id: this.session.id,
      resume_gateway_url: `ws://${address}/resume`,
    });
    this.dispatch("GUILD_CREATE", guild);
  }

  #resume(socket, { session_id, seq }) {
    const { id, events, forgotten } = this.session ?? {};
    if (session_id !== id) return socket.send(JSON.stringify({ op: 9, d: false }));
    if (seq > events.length || seq < forgotten) return socket.close(4007, "Invalid seq");
    this.socket = socket;
    for (const event of events.slice(seq)) this.send(event);
    this.dispatch("RESUMED", {});
  }

  send(payload) {
    this.socket?.send(JSON.stringify(payload), () => {});
  }

  dispatch(t, d) {
    if (!this.session) return;
    const { events } = this.session;
    events.push({ op: 0, t, s: events.length + 1, d });
    this.send(events.at(-1));
  }

  /** Ends every connection without a close frame. */
  cut() {
    for (const socket of this.#server.clients) socket.terminate();
  }
}
