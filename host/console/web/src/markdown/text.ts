const LINK_PROTOCOLS = ["http:", "https:", "mailto:"];
const ENTITIES = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" }));

/** The address if it is safe to link to. Relative ones are not: they would point into the console. */
export function safeLink(href: string): string | undefined {
  try {
    const url = new URL(href);
    return LINK_PROTOCOLS.includes(url.protocol) ? url.href : undefined;
  } catch {
    return undefined;
  }
}

/** The lexer leaves entities for an HTML parser, and this text never meets one. Rare names stay as written. */
export function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|([a-z]+));/gi, (whole, digits?: string, name?: string) => {
    if (name) return ENTITIES.get(name) ?? whole;
    const code = Number(`0${digits ?? ""}`);
    return code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : whole;
  });
}
