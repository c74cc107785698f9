// Mounts a release's witness as Persona and World, and leads it through every import and export.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import WebSocket from "ws";
import { Bot, calling } from "../../support/bot.js";
import { until } from "../../support/host.js";
import { ScriptedModel } from "../../support/model.js";
import { listen, scratch, webServer } from "../../support/peers.js";
import { textOf } from "../../support/requests.js";

const SECRETS = { token: "made-up-token", key: "made-up-key" };
const BEARER = { authorization: `Bearer ${SECRETS.token}` };

/** Each answer is for a request whose last message holds that text. */
const SCRIPT = {
  "Complete this.": { text: "Completed." },
  "Think of a word.": calling("report"),
  "Think again.": { text: "Second thought." },
};

function script({ messages, tools = [] }) {
  const last = textOf({ messages: messages.slice(-1) });
  const [, answer] = Object.entries(SCRIPT).find(([cue]) => last.includes(cue)) ?? [];
  if (answer) return answer;
  if (tools.length === 1) return { text: "First thought." };
  return last.includes("plugin.describe") ? { text: "Heard." } : calling("report");
}

export class Tour {
  #ofUnmounted = [];

  static async start(test, release) {
    const tour = new Tour();
    tour.test = test;
    tour.model = await ScriptedModel.start(test, script);
    tour.host = new Bot(test);
    const files = {
      "insula.toml": tour.model.settings("context_window = 100000"),
      "bots/main/bot.toml": `provider = "mock"
        timezone = "Asia/Kolkata"
        persona = { plugin = "witness-persona", approved = ["persona"] }
        batching.quiet_gap_ms = 0
        worlds = {}`,
    };
    for (const [name, content] of Object.entries(files)) tour.host.write(name, content);
    release.unpack("plugins.tar.br", tour.host.path("plugins"));
    tour.host.env.PATH = process.env.PATH;
    await tour.host.start();
    return tour;
  }

  async #use(mount, tool, args) {
    const { text, failed } = await this.host.call(mount, tool, args);
    assert.ok(!failed, `${tool}: ${text}`);
    return text;
  }

  /** Gives the operator's answers while a call runs. A program needs a yes where the system cannot confine it. */
  async #attended(call) {
    let isOver = false;
    const over = call.finally(() => (isOver = true));
    const attend = async () => {
      const { approvals, questions } = await this.host.status();
      for (const { id } of approvals) await this.host.post(`approvals/${id}`, { allow: true });
      for (const { id, waiting } of questions) if (waiting) await this.host.post(`questions/${id}`, { text: "green" });
      return isOver;
    };
    await Promise.all([over, until("the call to end", attend)]);
  }

  async #modelRead(...texts) {
    for (const text of texts) {
      await until(`the model to read "${text}"`, () => this.model.requests.some((one) => textOf(one).includes(text)));
    }
  }

  async #outside() {
    const web = await webServer(this.test);
    const echo = await listen(
      this.test,
      net.createServer((socket) => socket.pipe(socket)),
    );
    const config = { peers: [web.address, echo.address], shelf: scratch(this.test) };
    await this.host.mount("witness", { config, secrets: SECRETS });
    await this.#attended(this.#use("witness", "outside", { web: web.address, tcp: echo.address }));
    const { method, url, headers, body } = web.requests[0];
    assert.deepEqual(
      [method, url, headers.authorization, headers["x-witness"], body],
      ["POST", `/key-${SECRETS.key}/page`, `Basic ${btoa(`guest:${SECRETS.key}`)}`, "yes", "ping"],
    );
    await this.host.mount("witness", { config: { ...config, user: "guest" } });
  }

  async #echoes(route, headers) {
    const socket = new WebSocket(this.host.url.replace("http", "ws") + route, { headers });
    await once(socket, "open");
    socket.send("echo");
    assert.equal(String((await once(socket, "message"))[0]), "echo");
    socket.terminate();
  }

  async #served() {
    const { host } = this;
    const hook = await fetch(`${host.url}/hooks/main/witness/in?a=1`, {
      method: "PUT",
      headers: BEARER,
      body: "knock",
    });
    assert.deepEqual(
      [hook.status, hook.headers.get("content-type"), await hook.text()],
      [201, "text/x-witness", "knock"],
    );
    await this.#echoes("/hooks/main/witness/live", BEARER);

    const page = await host.get("worlds/witness/page");
    assert.deepEqual(
      [page.label, page.lamps[0].state, page.badges[0].tone, page.links[0].url, page.storage[0].size],
      ["Witness", "online", "on", "https://example.com/", "1 B"],
    );
    assert.equal((await host.post("worlds/witness/actions/key", { times: 2 })).text, "Acted.");
    assert.equal((await host.api("DELETE", "/bots/main/worlds/witness/storage/key")).text, "Cleared.");

    const panel = new URL((await host.post("worlds/witness/panels/key")).url, host.url);
    assert.equal(await (await fetch(panel)).text(), "<p>A panel.</p>");
    const invoked = await fetch(new URL("insula/invoke/add", panel), { method: "POST", body: '{"by":1}' });
    assert.deepEqual(await invoked.json(), { by: 1 });
    await this.#echoes(new URL("insula/stream", panel).pathname);
  }

  async #turns() {
    const { host } = this;
    await host.post("pause");
    await this.#use("witness", "inside");
    await until("the timer", async () => (await host.events({ type: "witness.timer" })).length > 0);
    await host.post("resume");
    await this.#modelRead("You are a witness.", "The witness is calm.", "The head of each request.", "灯塔");
    await this.#modelRead("Rendered late.", "Projected.", "A line with each batch.");
    await this.#modelRead("Added at the start.", "Added to a message.");
    await host.rest();
    await this.#attended(this.#use("witness", "consult"));
    await this.#use("persona", "mind_tour");
    await until("the handoff", async () => (await this.lines()).some((line) => line.includes("HandoffEnded")));
    await host.rest();
  }

  async #chat() {
    const { host } = this;
    const config = { shelf: scratch(this.test) };
    await host.mount("terminal", { plugin: "witness", toolPrefix: "chat_", config, secrets: SECRETS });
    await host.post("chat", { text: "Hello.", attachments: [{ mime: "image/png", data: btoa("picture") }] });
    await this.#modelRead("The tail of a handoff.", "Hello.");
    await host.rest();
    const heard = (await this.#use("terminal", "chat_report")).split("\n").filter((line) => line.startsWith("chat."));
    const { checks } = await host.api("DELETE", "/bots/main/worlds/terminal");
    this.#ofUnmounted = [...heard, ...checks.map(({ label }) => label)];
    await this.#use("persona", "mind_reset");
    await until("the clear", async () => (await this.lines()).some((line) => line.includes("Cleared")));
  }

  async run() {
    await this.#outside();
    await this.#served();
    await this.#turns();
    await this.#chat();
  }

  /** What the witness has seen so far, in all its mounts. */
  async lines() {
    const reports = [await this.#use("witness", "report"), await this.#use("persona", "mind_report")];
    return [...new Set([...reports.flatMap((report) => report.split("\n")), ...this.#ofUnmounted])].sort();
  }
}
