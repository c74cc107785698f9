// An IRC server on loopback for one client, written from the protocol's and IRCv3's documentation.

import net from "node:net";
import readline from "node:readline";
import tls from "node:tls";
import { until } from "../../support/host.js";
import { listen } from "../../support/peers.js";

/** As long as servers let it be, to leave a message the least room. */
const USER_AND_HOST = `~insulabot@${"h".repeat(63)}`;

export class FakeIrc {
  groupsSetting = "channels";
  groups = ["#garden", "#elsewhere"];
  people = ["reader", "passerby"];
  limit = 400;
  isPaced = true;
  keepsBacklog = false;
  secrets = { sasl_password: "sésame ouvre", server_password: "door word" };
  capabilities = "account-tag message-tags server-time sasl=EXTERNAL,PLAIN";
  /** By channel: its key. */
  modes = {};
  /** Every line from the bot, and each message that was passed on, cut as a server cuts it. */
  lines = [];
  sent = [];
  /** The bot's present connection: `{ socket, nick, channels, account, capabilities, mode }`. */
  client;
  /** Why the next message is refused. */
  #refusal;
  #isDown = false;

  /** With `{ key, cert }` it speaks TLS. */
  static async start(test, certificate) {
    const fake = Object.assign(new this(), { tls: Boolean(certificate) });
    const serve = (socket) => fake.#serve(socket);
    fake.peer = await listen(test, certificate ? tls.createServer(certificate, serve) : net.createServer(serve));
    return fake;
  }

  get mount() {
    const lists = { channels: [this.groups[0]], owners: [this.people[0]] };
    const config = { server: this.peer.address, tls: this.tls, nick: "helper", account: "helper-account", ...lists };
    return { name: "irc", config, secrets: { ...this.secrets } };
  }

  /** Sends the bot one line. */
  tell(line) {
    this.client.socket.write(`${line}\r\n`);
  }

  /** A channel can reach a bot that is not in it only by an invitation. The first person is logged in. */
  async post({ group, person = this.people[0], text, mention }) {
    await until("the bot to join", () => this.client.channels.has(this.groups[0]));
    const from = `${person === this.people[0] && !group ? `@account=${person} ` : ""}:${person}!user@host`;
    if (group && !this.client.channels.has(group)) return this.tell(`${from} INVITE ${this.client.nick} ${group}`);
    const words = mention ? `${this.client.nick}: ${text}` : text;
    this.tell(`${from} PRIVMSG ${group ?? this.client.nick} :${words.replaceAll("\n", " ")}`);
  }

  speak(bot, { group, person }, text) {
    return bot.call("irc", "irc_send", { target: group ?? person, text });
  }

  refuseNext(reason) {
    this.#refusal = reason;
  }

  outage() {
    this.#isDown = true;
    this.client.socket.destroy();
    return () => (this.#isDown = false);
  }

  #serve(socket) {
    if (this.#isDown) return socket.destroy();
    const client = (this.client = { socket, channels: new Set() });
    const lines = readline.createInterface({ input: socket, crlfDelay: Infinity }).on("error", () => {});
    lines.on("line", (line) => {
      if (socket.destroyed) return;
      this.lines.push(line);
      if (Buffer.byteLength(line) > 510) return this.tell(`:irc.test 417 ${client.nick} :Input line was too long`);
      const [head, ...trailing] = line.split(" :");
      const [command, ...parameters] = [...head.split(" "), ...(trailing.length ? [trailing.join(" :")] : [])];
      this.#handlers(client)[command]?.(...parameters);
    });
  }

  #handlers(client) {
    const reply = (text) => client.socket.write(`:irc.test ${text}\r\n`);
    const echo = (text) => client.socket.write(`:${client.nick}!${USER_AND_HOST} ${text}\r\n`);
    const welcome = () => {
      if (client.password !== this.secrets.server_password) return reply("464 * :Password incorrect");
      reply(`001 ${client.nick} :Welcome`);
      reply(`005 ${client.nick} BOT=B CHANTYPES=# :are supported by this server`);
    };
    const request = (list) => {
      const offered = this.capabilities.split(" ").map((offer) => offer.split("=")[0]);
      if (!list.split(" ").every((name) => offered.includes(name))) return reply(`CAP * NAK :${list}`);
      client.capabilities = list.split(" ");
      reply(`CAP * ACK :${list}`);
    };
    const join = (name, key) => {
      if (!name.startsWith("#")) return reply(`403 ${client.nick} ${name} :No such channel`);
      if (key !== this.modes[name]?.key) return reply(`475 ${client.nick} ${name} :Cannot join channel (+k)`);
      client.channels.add(name);
      echo(`JOIN :${name}`);
    };
    const nickServ = (text) => {
      const words = text === `IDENTIFY ${this.secrets.nickserv_password}` ? "You are now identified." : "Wrong.";
      client.socket.write(`:NickServ!services@services.test NOTICE ${client.nick} :${words}\r\n`);
    };
    return {
      PASS: (password) => (client.password = password),
      NICK: (nick) => (client.nick = nick),
      CAP: (verb, list) => {
        if (verb === "LS") ["* :multi-prefix", `:${this.capabilities}`].forEach((part) => reply(`CAP * LS ${part}`));
        if (verb === "REQ") request(list);
        if (verb === "END") welcome();
      },
      AUTHENTICATE: (data) => {
        if (data === "PLAIN") return client.socket.write("AUTHENTICATE +\r\n");
        const [, account, password] = Buffer.from(data, "base64").toString().split("\0");
        if (password !== this.secrets.sasl_password) return reply("904 * :SASL authentication failed");
        client.account = account;
        reply("903 * :SASL authentication successful");
      },
      PING: (token) => reply(`PONG irc.test :${token}`),
      WHOIS: (nick) => {
        if (nick === this.people[0]) reply(`330 ${client.nick} ${nick} ${nick} :is logged in as`);
        reply(`318 ${client.nick} ${nick} :End of WHOIS list`);
      },
      MODE: (nick, mode) => (client.mode = nick === client.nick && mode),
      JOIN: (names, keys) => names.split(",").forEach((name, index) => join(name, keys?.split(",")[index])),
      PART: (names) => names.split(",").forEach((name) => (client.channels.delete(name), echo(`PART ${name}`))),
      PRIVMSG: (to, text) => {
        if (to === "NickServ") return nickServ(text);
        if (!text) return reply(`412 ${client.nick} :No text to send`);
        const refusal = this.#refusal;
        this.#refusal = undefined;
        if (refusal) return reply(`404 ${client.nick} ${to} :${refusal}`);
        const room = 510 - Buffer.byteLength(`:${client.nick}!${USER_AND_HOST} PRIVMSG ${to} :`);
        this.sent.push({ to, text: Buffer.from(text).subarray(0, room).toString() });
      },
      QUIT: () => client.socket.end("ERROR :Closing link\r\n"),
    };
  }
}
