// Prints values for the log. A stack is given in the lines of the source files.

import inspect from "object-inspect";
import { adviceOn } from "../errors.js";
import { link } from "./link.js";

const CAUSES = 4;

function sourceOf(line: number): string | undefined {
  const [first, file, start] = link.lines.runs.findLast(([first]) => first <= line) ?? [0, -1, 0];
  const name = link.lines.files[file];
  return name && `${name}:${start + line - first}`;
}

function framesOf({ stack }: Error): string[] {
  return String(stack ?? "")
    .split("\n")
    .flatMap((frame) => {
      const [, name, line] = /^\s+at (?:(.*) \()?.*:(\d+):\d+\)?$/.exec(frame) ?? [];
      const source = line && sourceOf(Number(line));
      if (!source) return [];
      return [name && name !== "<anonymous>" ? `    at ${name} (${source})` : `    at ${source}`];
    });
}

function describe(value: unknown, causes = CAUSES): string {
  if (typeof value === "string") return value;
  if (!(value instanceof Error)) return inspect(value, { depth: 4 });
  const code = "code" in value && typeof value.code === "string" ? ` [${value.code}]` : "";
  const cause = value.cause !== undefined && causes > 0 ? [`caused by ${describe(value.cause, causes - 1)}`] : [];
  return [`${value.name}${code}: ${value.message}${adviceOn(value)}`, ...framesOf(value), ...cause].join("\n");
}

export function format(...values: unknown[]): string {
  const fill = (specifier: string) => {
    if (specifier === "%%") return "%";
    if (values.length === 0) return specifier;
    const value = values.shift();
    if (specifier === "%c") return "";
    if (specifier === "%j") return JSON.stringify(value);
    return describe(specifier === "%i" ? parseInt(String(value)) : "%d%f".includes(specifier) ? Number(value) : value);
  };
  try {
    const hasTemplate = typeof values[0] === "string" && values.length > 1;
    const head = hasTemplate ? [(values.shift() as string).replace(/%[%sdifjoOc]/g, fill)] : [];
    return [...head, ...values.map((value) => describe(value))].join(" ");
  } catch {
    return "[a value that cannot be printed]";
  }
}
