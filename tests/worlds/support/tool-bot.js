// A bot with one World whose tools a test calls, and a web server for it to talk to.

import assert from "node:assert/strict";
import http from "node:http";
import { listen } from "../../support/peers.js";
import { WorldBot } from "./world-bot.js";

export class ToolBot extends WorldBot {
  /** Gives the text of a call that must work. */
  async works(tool, args) {
    const { text, failed } = await this.call(this.name, tool, args);
    assert.ok(!failed, text);
    return text;
  }

  async fails(tool, args, reason) {
    const { text, failed } = await this.call(this.name, tool, args);
    assert.ok(failed, text);
    assert.match(text, reason);
  }

  /** The World's tools, by name. */
  async tools() {
    const { tools } = await this.get(`worlds/${this.name}`);
    return Object.fromEntries(tools.map((tool) => [tool.name, tool]));
  }

  /** Has the model call a tool, and gives the bytes and type of each file that comes with the result. */
  async filesFrom(tool, args = {}) {
    const request = await this.turn("Go on.", { calls: [[tool, args]] });
    const handles = new Set(JSON.stringify(request.messages.slice(-2)).match(/log:[0-9a-f]+/g));
    const download = async (handle) => {
      const headers = { authorization: `Bearer ${this.token}` };
      const response = await fetch(`${this.url}/api/v1/bots/main/attachments/${handle}`, { headers });
      return { mime: response.headers.get("content-type"), bytes: Buffer.from(await response.arrayBuffer()) };
    };
    return Promise.all([...handles].map(download));
  }

  /** Fails unless the first lamp, the actions and every setting are worded in Chinese when that is asked for. */
  async assertChinese() {
    const { lamps, actions } = await this.page("zh-CN");
    const { plugin, settingsSchema } = await this.get(`worlds/${this.name}`);
    const { texts } = (await this.api("GET", "/translations/zh")).plugins.find(({ id }) => id === plugin);
    const descriptions = Object.values(settingsSchema.properties).map(
      ({ description }) => texts[description] ?? description,
    );
    for (const words of [lamps[0].label, ...actions.map(({ label }) => label), ...descriptions])
      assert.match(words, /\p{Script=Han}/u);
  }
}

/**
 * `pages` maps a path to `{ status, headers, body }`, or to a function of the request and the response that gives
 * that or answers by itself. `requests` has each request.
 */
export async function site(test) {
  const [pages, requests] = [{}, []];
  const server = http.createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    const seen = { path: pathname, query: Object.fromEntries(searchParams), headers: request.headers };
    requests.push(seen);
    const page = pages[pathname] ?? { status: 404 };
    const answer = typeof page === "function" ? await page(seen, response) : page;
    if (answer) response.writeHead(answer.status ?? 200, answer.headers).end(answer.body);
  });
  const peer = await listen(test, server);
  return Object.assign(peer, { pages, requests, url: `http://${peer.address}` });
}

export function typed(type, body, headers = {}) {
  return { headers: { "content-type": type, ...headers }, body };
}
