// Versions of one plugin, and waiting for a mount to take them up.

import { createHash } from "node:crypto";
import { until } from "./host.js";
import { plugin, withManifest } from "./plugins.js";

function versioned(name, kind, id, version, more) {
  return withManifest(plugin(name), `api = 1\nkind = "${kind}"\nid = "${id}"\nversion = "${version}"\n${more}\n`);
}

/** Settings whose defaults make one version behave differently from another. */
function defaults(word, on = "{}") {
  return `settings = { type = "object", properties = { word.default = "${word}", on.default = ${on} } }`;
}

const probe = (version, more) => versioned("probe_world", "world", "probe", version, more);
const SPOIL_AND_FAIL = `{ start = [
  { op = "write", state = { kept = "spoilt", stray = "left behind" } },
  { op = "fail", text = "no start today" },
] }`;
const SPOIL_AND_HANG = `{ start = [
  { op = "write", state = { kept = "spoilt", stray = "left behind" } },
  { op = "log", text = "half started" },
  { op = "hang" },
] }`;

export const WORLD = {
  first: probe("1.0.0", `grants = { history = true }\n${defaults("first")}`),
  second: probe("2.0.0", `grants = { history = true }\n${defaults("second")}`),
  greedy: probe("3.0.0", `grants = { history = true, operator = true }\n${defaults("greedy")}`),
  failing: probe("4.0.0", defaults("failing", SPOIL_AND_FAIL)),
  hanging: probe("4.1.0", defaults("hanging", SPOIL_AND_HANG)),
  otherTools: versioned("dice", "world", "probe", "5.0.0", ""),
};

/** Options for `Bot.start`: the first version, mounted as `probe`. */
export function firstVersion(more = {}) {
  const mount = { file: "probe.wasm", approved: ["history"], ...more };
  return { files: { "plugins/probe.wasm": WORLD.first }, worlds: { probe: mount } };
}

export function newerPersona() {
  return versioned("probe_persona", "persona", "probe-persona", "2.0.0", defaults("second"));
}

/** The bundled webhook under the id `relay`, which a file in the plugins directory can have. */
export function relay(version, more = "") {
  const asks = 'grants.inbound = { bearer = "token" }\nsecrets.token = { required = true }';
  return versioned("webhook", "world", "relay", version, more ? `${asks}\n${more}` : asks);
}

export function digestOf(wasm) {
  return createHash("sha256").update(wasm).digest("hex");
}

/** Waits for a mount, or `persona`, to pass the check, and gives it. */
export function mountWhen(bot, id, what, check) {
  return until(
    what,
    async () => {
      const mount = await bot.get(`worlds/${id}`);
      return check(mount) && mount;
    },
    120_000,
  );
}

export function serving(bot, id, wasm) {
  const serves = ({ digest, state }) => digest?.endsWith(digestOf(wasm)) && state === "running";
  return mountWhen(bot, id, `that version to serve as ${id}`, serves);
}

/** Replaces the file of the plugin mounted as `id`, and waits until the new one serves. */
export function upgrade(bot, id, wasm) {
  bot.write(`plugins/${id}.wasm`, wasm);
  return serving(bot, id, wasm);
}

export function incident(bot, id, kind, pattern) {
  const matches = (found) => found.kind === kind && pattern.test(found.message);
  return until(`a ${kind} like ${pattern}`, async () => (await bot.get(`worlds/${id}`)).incidents.find(matches));
}
