// Rust source as a tree of tokens. Paths stand inside macros too, where a parser would give no more than this.

const TOKEN = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*[^]*?\*\/)/,
    /[bc]?(?:r(?<hashes>#*)"[^]*?"\k<hashes>|"(?:[^"\\]|\\[^])*")/,
    /'(?:[^'\\]|\\[^u]|\\x\w\w|\\u\{\w+\})'|'\w+/u,
    /(?:r#)?\w+|::|->|=>|\.\.|\S/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);

/** A token is a string, or `{ bracket, tokens }` for what stands between a pair of brackets. */
export function tokensOf(source) {
  const open = [[]];
  for (const { 0: token, groups } of source.matchAll(TOKEN)) {
    if (groups.comment) continue;
    if (/^[([{]$/.test(token)) {
      const tokens = [];
      open.at(-1).push({ bracket: token, tokens });
      open.push(tokens);
    } else if (!/^[)\]}]$/.test(token)) {
      open.at(-1).push(token);
    } else if (open.length > 1) {
      open.pop();
    }
  }
  return open[0];
}

export const isWord = (token) => typeof token === "string" && /^(r#)?[A-Za-z_]\w*$/.test(token);

export function splitAtCommas(tokens) {
  const parts = [[]];
  for (const token of tokens) {
    if (token === ",") parts.push([]);
    else parts.at(-1).push(token);
  }
  return parts.filter((part) => part.length > 0);
}

/** The words of the path that starts at `start`. */
export function pathAt(tokens, start) {
  const words = [tokens[start]];
  for (let at = start + 1; tokens[at] === "::" && isWord(tokens[at + 1]); at += 2) words.push(tokens[at + 1]);
  return words;
}

/** What a `use` brings in, each as `{ name, words }`. A glob's name is `*`. */
export function importsOf(tokens, prefix = []) {
  const renamed = tokens.at(-2) === "as";
  const written = renamed ? tokens.slice(0, -2) : tokens;
  const words = [...prefix, ...written.filter(isWord)];
  const last = written.at(-1);
  if (last?.bracket) return splitAtCommas(last.tokens).flatMap((part) => importsOf(part, words));
  if (last === "*") return [{ name: "*", words }];
  if (last === "self") words.pop();
  return [{ name: renamed ? tokens.at(-1) : words.at(-1), words }];
}
