// A bot with probe Worlds that reach outside the sandbox, and a healthy World beside them.

import assert from "node:assert/strict";
import { Bot, world } from "./bot.js";
import { probe } from "./plugins.js";

/** Every grant comes from a setting, so that one file serves all mounts. */
const MANIFEST = `
private_folder = true

[grants]
network = ["setting:hosts"]
inbound = { bearer = "token", signature = { secret = "signing", header = "X-Signature", prefix = "sha256=" } }
folders = { shelf = { setting = "shelf" }, desk = { setting = "desk", writable = true } }
process = { programs = ["setting:programs"], level = "workspace-write" }

[secrets]
token = {}
signing = {}
header.place = [{ at = "header", to = ["setting:trusted"], name = "Authorization", template = "Bearer {{secret}}" }]
basic.place = [{ at = "header", to = ["setting:trusted"], name = "Authorization", template = "Basic {{secret}}", base64 = "{{user}}:{{secret}}" }]
path.place = [{ at = "path", to = ["setting:trusted"], template = "/bot{{secret}}" }]
frame.place = [{ at = "json", to = ["setting:trusted"], name = "/d/token", when = { op = 2 } }]
line.place = [{ at = "line", to = ["setting:trusted"], template = "PASS {{secret}}" }]
variable.place = [{ at = "environment", to = ["setting:trusted"], name = "API_KEY" }]
`;

export class GrantedBot extends Bot {
  /**
   * `mounts` maps ids to `{ config, secrets, ...limits }`, all approved. `env` is added to the host's environment, and
   * `hostSettings` to `insula.toml`. After each subtest, the healthy World must still answer.
   */
  static async start(test, mounts, { env = {}, hostSettings = "" } = {}) {
    const worlds = { healthy: world("plain", {}, { tool_prefix: "healthy_" }) };
    for (const [id, mount] of Object.entries(mounts)) {
      const limits = Object.entries(mount).filter(([key]) => !["config", "secrets"].includes(key));
      worlds[id] = { plugin: "outside", tool_prefix: `${id}_`, ...Object.fromEntries(limits) };
    }
    const bot = await this.prepare(test, { worlds, files: { "plugins/outside.wasm": probe(MANIFEST, "outside") } });
    bot.write("insula.toml", `${hostSettings}\n${bot.read("insula.toml")}`);
    Object.assign(bot.env, env);
    await bot.start();
    for (const [id, { config, secrets }] of Object.entries(mounts)) await bot.grant(id, config, secrets);
    test.afterEach(() => bot.assertHealthy());
    return bot;
  }

  /** Mounts one of `mounts`, or gives it other settings. */
  grant(id, config = {}, secrets = {}) {
    return this.mount(id, { plugin: "outside", toolPrefix: `${id}_`, config, secrets });
  }

  async assertHealthy() {
    assert.equal(await this.act("healthy", { op: "echo", value: "well" }), "well");
  }

  /** Fails unless the step is denied for this reason, and the operator can see that. */
  async denied(mount, step, reason) {
    const error = await this.refusal(mount, step);
    assert.match(error, /^Denied/);
    assert.match(error, reason);
    await this.recorded(mount, reason);
  }

  async recorded(mount, reason) {
    const { incidents } = await this.world(mount);
    const found = incidents.some(({ kind, message }) => kind === "denial" && reason.test(message));
    assert.ok(found, `no denial like ${reason} in ${JSON.stringify(incidents)}`);
  }
}
