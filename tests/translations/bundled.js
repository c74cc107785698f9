// The labels of the bundled plugins, as their real components declare them.

import fs from "node:fs";
import { serve } from "../support/model.js";
import { CHINESE } from "./source.js";
import { importFromWeb } from "./web.js";

const { shapeOf } = await importFromWeb("forms/shape.ts");
const { inWords } = await importFromWeb("forms/words.ts");

/**
 * Mounts each bundled World on `main`, and gives each other Persona a bot of its name. Those that connect somewhere
 * meet a server that refuses them. Gives the plugins, each with the `bot` and the `mount` that it runs as.
 */
export async function mountBundled(test, host) {
  const address = new URL(await serve(test, (_, response) => response.writeHead(503).end())).host;
  const folder = fs.mkdtempSync(`${host.home}-folder-`);
  test.after(() => fs.rmSync(folder, { recursive: true }));
  const configs = {
    discord: { api: `http://${address}` },
    irc: { server: address, tls: false, nick: "insula" },
    onebot: { url: `ws://${address}` },
    telegram: { api: `http://${address}` },
    workspace: { folder },
  };

  const { persona, worlds } = await host.status();
  const plugins = (await host.api("GET", "/plugins")).plugins.filter(({ bundled }) => bundled);
  const mounted = [];
  for (const plugin of plugins) {
    const { id, kind } = plugin;
    const [bot, mount] = kind === "world" ? ["main", id] : [id === persona ? "main" : id, "persona"];
    const required = plugin.secrets.filter(({ required }) => required);
    const secrets = Object.fromEntries(required.map(({ name }) => [name, `made-up-${id}-${name}`]));
    if (bot !== "main") await host.api("PUT", `/bots/${bot}`, { persona: id, approve: true });
    else if (id !== persona && !worlds.some((world) => world.id === id)) {
      await host.mount(id, { config: configs[id], secrets });
    }
    mounted.push({ ...plugin, bot, mount });
  }
  return mounted;
}

function formLabels(shape) {
  const members = (shape.members ?? []).flatMap(({ name, shape }) => [
    shape.title ?? inWords(name),
    ...formLabels(shape),
  ]);
  const choices = (shape.choices ?? []).map(({ value, title }) => title ?? value);
  return [shape.description, ...members, ...choices, ...(shape.item ? formLabels(shape.item) : [])];
}

/** All that the console shows of a plugin from `mountBundled`, but for what the plugin itself says in Chinese. */
export async function labelsOf(host, { id, description, secrets, settingsSchema, bot, mount }) {
  const prompts = (await host.api("GET", `/bots/${bot}/prompts`)).prompts.filter((prompt) => prompt.mount === mount);
  const inChinese = { "accept-language": "zh" };
  const { body: page } = await host.request("GET", `/bots/${bot}/worlds/${mount}/page`, undefined, inChinese);
  const labels = [
    id,
    description,
    ...secrets.flatMap(({ name, description }) => [name, description]),
    ...formLabels(shapeOf(settingsSchema)),
    ...prompts.flatMap(({ title, description, variables }) => [
      title,
      description,
      ...variables.map(({ description }) => description),
    ]),
    page.label,
    ...[...page.lamps, ...page.badges, ...page.links].map(({ label }) => label),
    ...page.storage.flatMap(({ label, note }) => [label, note]),
    ...page.actions.flatMap(({ label, description, parameters }) => [
      label,
      description,
      ...formLabels(shapeOf(parameters)),
    ]),
    ...page.panels.flatMap(({ title, description }) => [title, description]),
  ];
  return labels.filter((label) => typeof label === "string" && /[a-z]/i.test(label) && !CHINESE.test(label));
}
