// Checks of what an author declares. They throw while the module loads, so that the build can name the line.

export function checkKeys(what: string, declared: unknown, known: readonly string[]): void {
  if (typeof declared !== "object" || declared === null) throw new TypeError(`${what} must be an object`);
  const stray = Object.keys(declared).find((key) => !known.includes(key));
  if (stray) throw new TypeError(`${what} cannot have \`${stray}\`; it takes ${known.join(", ")}`);
}

export function checkId(what: string, id: unknown): void {
  if (typeof id !== "string" || !/^[a-z][a-z0-9_-]{0,31}$/.test(id)) {
    const rule = "up to 32 lower-case letters, digits, `_` and `-`, starting with a letter";
    throw new TypeError(`${JSON.stringify(id)} cannot be ${what}; use ${rule}`);
  }
}
