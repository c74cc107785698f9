// The messages for the operator in Rust source. Any literal that reads as words is one, unless it is ruled out here or
// listed in `english.json`, so a new message cannot be overlooked.

import fs from "node:fs";
import path from "node:path";
import { ROOT } from "../support/host.js";
import { literalsOf, templateOf } from "./rust.js";

const NOT_FOR_THE_CONSOLE = [
  /[/_](tests?|testing)(\/|\.rs$)/,
  /^guests\/shared\/checks\//,
  // The command line's.
  /^host\/cortico\//,
  /^host\/runtime\/src\/(home\/backup|transfer|memory\/to_git)\b/,
  // For other programs, or the log.
  /^host\/console\/src\/(api\/metrics|strangers)\b/,
  // For models.
  /^host\/(core\/src\/(types\/markers|work\/probe|schema)|providers\/src\/(history|offline))\b/,
  /^guests\/personas\/\w+\/src\/(?!page|sessions)/,
  /^guests\/worlds\/(history|workspace)\/src\/(?!page)/,
  /^guests\/.*\/src\/(drafts|github|message|read|receipt|render|results|sample|segments|send|speech|tools|upload)\b/,
  /^guests\/worlds\/\w+\/src\/(article|body|contents|forwards|mend|notices|origin)\b/,
  // Prompts and notices. Their labels are read from the components.
  /^guests\/shared\/chat\/src\/prompts\b/,
];
/** Here a whole sentence is a prompt or describes a tool. The labels beside them are read from the component. */
const DECLARING = /^guests\/.*\/src\/(lib|world)\.rs$/;
/** Calls that take logs, faults in the code, declarations, or what only a model reads. */
const SILENT = new RegExp(
  "^((tracing::|log::)?(trace|debug|info|warn|error|event|\\w+_span)!|expect|panic!|unreachable!|(debug_)?assert\\w*!|" +
    "allow|serde|schema|utoipa::path|openapi|wit_bindgen::generate!|insula_sdk::export_\\w+!|" +
    "contains|starts_with|ends_with|strip_prefix|strip_suffix|split_once|header|" +
    "Tool::new|Prompt::\\w+|variable|NewEvent::\\w+)$",
);
/** Calls whose argument is shown even if it is one word. */
const NAMING = /^((limits::)?(fits|at_most)|context|(Badge|Lamp)::new)$/;
/** SQL, IRC, media types, security policies and files' comments. */
const CODE =
  /\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA|VACUUM|WHERE|ORDER|BETWEEN|INDEXED|CREATE|PRIVMSG|NICK|CAP|PING|PONG|JOIN|WHOIS|DISTINCT|IS NULL|AND conversation)\b| ([<>]?=|[<>]) \?| [<>]?= \d|^(text|application|multipart)\/|-src '|^#/;
export const CHINESE = /\p{sc=Han}/u;

/** Without what joins it to the message before or after it. */
const keyOf = (literal) => templateOf(literal).replace(/^[:;,.]?\s+|[:;,]?\s+$/g, "");

function isMessage({ text, within }, next) {
  // A plugin's page can also have both languages side by side.
  if (CHINESE.test(text) || CHINESE.test(next?.text ?? "")) return false;
  if (CODE.test(text) || within.some(({ name }) => SILENT.test(name) || name === "#!")) return false;
  const key = keyOf(text);
  const call = within.at(-1);
  const isNamed = call && NAMING.test(call.name) && call.argument === 0;
  return /(^|[\s(])[A-Za-z]{2}/.test(key.replace(/\{\w+\}|`[^`]*`/g, "0")) && (isNamed || /\s/.test(key));
}

export function messagesIn(source) {
  const all = literalsOf(source);
  return all.filter((literal, index) => isMessage(literal, all[index + 1])).map(({ text }) => keyOf(text));
}

/** Gives `{ messages, literals }` for a directory: each message with its file, and the keys of all literals. */
export function readSource(directory) {
  const [messages, literals] = [new Map(), new Set()];
  const names = fs.readdirSync(path.join(ROOT, directory), { recursive: true }).filter((name) => name.endsWith(".rs"));
  for (const file of names.sort().map((name) => path.posix.join(directory, name))) {
    const source = fs.readFileSync(path.join(ROOT, file), "utf8");
    for (const { text } of literalsOf(source)) literals.add(keyOf(text));
    if (NOT_FOR_THE_CONSOLE.some((pattern) => pattern.test(file))) continue;
    const isPrompt = (key) => DECLARING.test(file) && /^[A-Z].* .*[.}]$/s.test(key);
    for (const key of messagesIn(source)) if (!isPrompt(key)) messages.set(key, file);
  }
  return { messages, literals };
}
