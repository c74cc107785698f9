// Runs other programs.

import { spawn } from "node:child_process";
import { once } from "node:events";

export function progress(text) {
  console.error(`(${text})`);
}

export function hasEnded(child) {
  return child.pid === undefined || child.exitCode !== null || child.signalCode !== null;
}

export async function end(child, signal) {
  if (hasEnded(child)) return;
  child.kill(signal);
  await once(child, "exit");
}

/** Gives its standard output. Its standard error is shown if it is `loud`, or if it fails. */
export async function run(scope, program, words, { loud = false, input = "", ...options } = {}) {
  const child = spawn(program, words.map(String), { ...options, stdio: ["pipe", "pipe", loud ? "inherit" : "pipe"] });
  scope.after(() => end(child, "SIGTERM"));
  const printed = { stdout: "", stderr: "" };
  for (const name of Object.keys(printed))
    child[name]?.setEncoding("utf8").on("data", (text) => (printed[name] += text));
  child.stdin.on("error", () => {}).end(input);
  const [code, signal] = await once(child, "close").catch((error) => {
    throw new Error(`${program} could not be run: ${error.code === "ENOENT" ? "it was not found" : error.message}`);
  });
  if (code !== 0) {
    throw new Error(`${program} ${words.join(" ")} ended with ${code ?? signal}\n${printed.stderr.slice(-4000)}`);
  }
  return printed.stdout;
}

/** Runs a program that prints JSON. `pick(json)` names the numbers that are wanted, and each must be there. */
export async function figuresOf(scope, program, words, pick) {
  const output = await run(scope, program, words);
  try {
    const figures = pick(JSON.parse(output));
    for (const [name, value] of Object.entries(figures)) if (!Number.isFinite(value)) throw new Error(`no ${name}`);
    return figures;
  } catch (error) {
    throw new Error(
      `${program} ${words.join(" ")} did not print its figures (${error.message}):\n${output.slice(0, 1000)}`,
    );
  }
}

/** Runs the inner program, and gives the figures with these names. */
export function innerFigures({ scope, inner, work, plugins }, words, names) {
  const pick = (json) => Object.fromEntries(names.map((name) => [name, json[name]]));
  return figuresOf(scope, inner, ["--dir", scope.directory(work), "--plugins", plugins, ...words], pick);
}
