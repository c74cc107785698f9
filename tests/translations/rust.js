// Reads the string literals out of Rust source. Macros hold most of them, and to a parser those are only tokens too.

const TOKEN = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*[^]*?\*\/)/,
    /(?<bytes>[bc])?(?:r(?<hashes>#*)"(?<raw>[^]*?)"\k<hashes>|"(?<quoted>(?:[^"\\]|\\[^])*)")/,
    /'(?:[^'\\]|\\[^u]|\\u\{\w+\})'/u,
    /(?<test>#\[cfg\(test\)\])/,
    /(?<opener>(?:#!?|[\w:]+!?)?[([{])/,
    /(?<closer>[)\]}])/,
    /\w+|;|,/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);
const ESCAPES = { n: "\n", r: "\r", t: "\t", 0: "\0" };

function unescape(quoted) {
  return quoted.replace(/\\(?:\n\s*|u\{(\w+)\}|x(\w\w)|(.))/g, (_, unicode, ascii, letter = "") =>
    (unicode ?? ascii) ? String.fromCodePoint(parseInt(unicode ?? ascii, 16)) : (ESCAPES[letter] ?? letter),
  );
}

/**
 * Each literal outside tests, as `{ text, within }`. `within` has the calls and brackets around it, outermost
 * first, each as `{ name, argument }`: in `Error::invalid(format!("…"))`, `Error::invalid` and `format!`.
 */
export function literalsOf(source) {
  const [literals, open] = [[], []];
  let testDepth;
  for (const { 0: token, groups } of source.matchAll(TOKEN)) {
    const text = groups.raw ?? (groups.quoted && unescape(groups.quoted));
    if (groups.test) testDepth ??= open.length;
    if (groups.opener) open.push({ name: token.slice(0, -1), argument: 0 });
    if (groups.closer) open.pop();
    if (token === "," && open.length > 0) open.at(-1).argument++;
    if ((token === "}" || token === ";") && open.length === testDepth) testDepth = undefined;
    if (text && !groups.bytes && testDepth === undefined) {
      literals.push({ text, within: structuredClone(open) });
    }
  }
  return literals;
}

/** A format string as a key: `{}` is numbered, and `{name:?}` loses how it is formatted. */
export function templateOf(format) {
  let position = 0;
  return format.replace(/\{\{|\}\}|\{(\w*)(?::[^{}"\s]*)?\}/g, (whole, name) =>
    name === undefined ? whole[0] : `{${name || position++}}`,
  );
}
