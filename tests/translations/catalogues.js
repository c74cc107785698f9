// Compares the Chinese catalogues with what the host and the bundled plugins say.

import fs from "node:fs";
import path from "node:path";
import { ROOT } from "../support/host.js";
import { labelsOf } from "./bundled.js";
import { readSource } from "./source.js";

const HOST = "host/console/web/src/i18n/host/zh";
/** Literals that read as words, but that the console never shows. */
export const ENGLISH = "tests/translations/english.json";

export function read(file) {
  const whole = path.join(ROOT, file);
  return fs.existsSync(whole) ? JSON.parse(fs.readFileSync(whole, "utf8")) : {};
}

const below = (directory) => fs.readdirSync(path.join(ROOT, directory)).map((name) => `${directory}/${name}`);

function areaOf(file, directories, more) {
  const sources = directories.map((directory) => readSource(`${directory}/src`));
  const messages = new Map(sources.flatMap(({ messages }) => [...messages]));
  const literals = new Set(sources.flatMap(({ literals }) => [...literals]));
  return { file, texts: read(file), messages, literals, labels: [], ...more };
}

export function hostAreas() {
  const crates = below("host").filter((crate) => crate !== "host/cli" && fs.existsSync(path.join(ROOT, crate, "src")));
  return [
    ...crates.map((crate) => areaOf(`${HOST}/${path.basename(crate)}.json`, [crate], { isHost: true })),
    areaOf(`${HOST}/plugins.json`, ["sdk/rust", ...below("guests/shared")], { isHost: true }),
    // What libraries and the system say, and sentences that the source puts together from parts.
    areaOf(`${HOST}/others.json`, [], { isHost: true, isFree: true }),
  ];
}

/** `plugins` are from `mountBundled`. */
export async function allAreas(host, plugins) {
  const areas = hostAreas();
  for (const plugin of plugins) {
    const project = `guests/${plugin.kind}s/${plugin.id}`;
    areas.push(areaOf(`${project}/insula-translations.zh.json`, [project], { labels: await labelsOf(host, plugin) }));
  }
  return areas;
}

function placeholders(text) {
  return [...new Set(Array.from(text.matchAll(/\{\+?(\w+)\}/g), ([, name]) => name))].sort().join();
}

/**
 * Gives `{ file, missing, stale, wrong }` for each file that needs mending. `missing` maps each text to where it was
 * found. The host's areas are loaded together, so any of them can hold a message.
 */
export function compare(areas, english) {
  const hosts = areas.filter(({ isHost }) => isHost);
  const isInHost = (key) => hosts.some(({ texts }) => Object.hasOwn(texts, key));
  const staysEnglish = new Set(english);
  const reported = new Set();
  const findings = areas.map(({ file, texts, messages, literals, labels, isHost, isFree }) => {
    const isKnown = (key) => staysEnglish.has(key) || isInHost(key) || reported.has(key);
    const wanted = [
      ...labels.map((label) => [label, "its component"]),
      ...[...messages].filter(([key]) => !isKnown(key)),
    ];
    const missing = new Map(wanted.filter(([key]) => !Object.hasOwn(texts, key)));
    if (isHost) missing.forEach((_, key) => reported.add(key));
    const isSaid = (key) => (isHost ? hosts.some((area) => area.literals.has(key)) : literals.has(key));
    const stale = Object.keys(texts).filter((key) => !isFree && !labels.includes(key) && !isSaid(key));
    const isWrong = (key) => !texts[key].trim() || placeholders(key) !== placeholders(texts[key]);
    return { file, missing, stale, wrong: Object.keys(texts).filter(isWrong) };
  });
  const gone = english.filter((key) => !areas.some(({ messages }) => messages.has(key)));
  findings.push({ file: ENGLISH, missing: new Map(), stale: gone, wrong: [] });
  return findings.filter(({ missing, stale, wrong }) => missing.size + stale.length + wrong.length > 0);
}

/** Empty if all is well. */
export function inWords(findings) {
  const quoted = (key) => `  ${JSON.stringify(key)}`;
  const part = (heading, lines) => (lines.length > 0 ? [heading, ...lines] : []);
  const lines = findings.flatMap(({ file, missing, stale, wrong }) => [
    ...[...new Set(missing.values())].flatMap((source) =>
      part(
        `Add to ${file}, from ${source}:`,
        [...missing].filter(([, place]) => place === source).map(([key]) => `${quoted(key)}: "",`),
      ),
    ),
    ...part(`Remove from ${file}:`, stale.map(quoted)),
    ...part(`Empty, or with other placeholders than the English, in ${file}:`, wrong.map(quoted)),
  ]);
  if (findings.some(({ missing }) => missing.size > 0)) lines.push(`What the console never shows goes in ${ENGLISH}.`);
  return lines.join("\n");
}
