import assert from "node:assert/strict";
import { test } from "node:test";
import { isProblem } from "../support/expect.js";
import { Host } from "../support/host.js";
import { plugin } from "../support/plugins.js";
import { bare } from "../support/wire.js";

test("signing out closes panels, and a stranger's sign-out does not", async (t) => {
  const host = await Host.start(t, { "plugins/showcase.wasm": plugin("showcase") });
  await host.mount("showcase");
  const { url } = await host.api("POST", "/bots/main/worlds/showcase/panels/counter");
  const signIn = await bare(host, "POST", "/api/v1/session", {}, JSON.stringify({ token: host.token }));
  const [cookie] = signIn.headers.get("set-cookie").split(";");

  await bare(host, "DELETE", "/api/v1/session");
  assert.equal((await bare(host, "GET", url)).status, 200);
  await bare(host, "DELETE", "/api/v1/session", { cookie });
  isProblem(await bare(host, "GET", url), 404, /expired/);
});
