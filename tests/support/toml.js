// Writes settings files from objects.

function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  return typeof value === "object" ? `{ ${pairs(value).join(", ")} }` : JSON.stringify(value);
}

function pairs(table) {
  const given = Object.entries(table).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => `${JSON.stringify(key)} = ${inline(value)}`);
}

/** A line for each key whose value is not `undefined`. */
export function toml(table) {
  return `${pairs(table).join("\n")}\n`;
}
