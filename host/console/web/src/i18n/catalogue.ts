// Translates text that arrives in English, by matching it against the templates that it was made from. A message is
// often a chain, such as "doing this: its cause; some advice", and each link has a template of its own.
//
// In a translation, `{name}` is copied as it came, and `{+name}` is translated in its turn. So a name, a path or a
// vendor's own words stay as they are.

interface Template {
  /** One more than there are holes. */
  literals: string[];
  holes: { name: string; nested: boolean }[];
  translation: string;
  letters: number;
  /** As in "{why}; try again", which must be taken off before `why` is read. */
  wraps: boolean;
}

export interface Catalogue {
  exact: ReadonlyMap<string, string>;
  templates: readonly Template[];
}

// These bound the work on a message, whoever wrote it or its catalogue. What lies beyond them stays as it is.
const MOST_CHARS = 8000;
const MOST_LINKS = 32;
const MOST_DEPTH = 8;
const MOST_HOLES = 16;
const MOST_TRIES = 20_000;
/** A template with fewer letters, such as "{count} events", would fit too much if its holes could take any words. */
const TELLING_LETTERS = 12;
/** With fewer and a hole in front, such as "{place} as {text}", it is only ever a part of a message. */
const FRAGMENT_LETTERS = 8;

const HOLE = /\{(\w+)\}/;
const QUOTED = /"(?:[^"\\\n]|\\.)*"?|`[^`\n]*`?/g;
const BREAK = /[:;] |[.!?] (?=[A-Z])|\n/;
const JOINT = new RegExp(`${QUOTED.source}|([:;,] |(?<=[.!?]) |\n| \\(|\\)| · |[：；。])`, "g");
const JOINTS = new Map(Object.entries({ ": ": "：", "; ": "；", ", ": "，" }));

export function catalogueOf(texts: Record<string, string>): Catalogue {
  const entries = Object.entries(texts);
  const isSmall = (text: string) => text.split("{").length <= MOST_HOLES + 1;
  const templates = entries.filter((entry) => HOLE.test(entry[0]) && entry.every(isSmall)).map(templateOf);
  return { exact: new Map(entries), templates };
}

function templateOf([english, translation]: [string, string]): Template {
  // Two nested holes that touch in both languages are read as one, since nothing says where the first ends.
  for (const [pair, first = "", second = ""] of english.matchAll(/\{(\w+)\}\{(\w+)\}/g)) {
    const joined = translation.replace(`{+${first}}{+${second}}`, `{+${first}}`);
    if (joined !== translation) [english, translation] = [english.replace(pair, `{${first}}`), joined];
  }
  const parts = english.split(HOLE);
  const literals = parts.filter((_, index) => index % 2 === 0);
  const names = parts.filter((_, index) => index % 2 === 1);
  const holes = names.map((name) => ({ name, nested: translation.includes(`{+${name}}`) }));
  const wraps = !literals[0] && /^[:;,.] /.test(literals[1] ?? "");
  return { literals, holes, translation, wraps, letters: literals.join("").replace(/[^a-z]/gi, "").length };
}

/** What stands in each hole. Every literal is taken at its first place, so there is no going back. */
function valuesOf({ literals }: Template, text: string): string[] | undefined {
  const [first = "", last = ""] = [literals[0], literals.at(-1)];
  if (text.length < first.length + last.length || !text.startsWith(first) || !text.endsWith(last)) return undefined;
  let rest = text.slice(first.length, text.length - last.length);
  const values: string[] = [];
  for (const literal of literals.slice(1, -1)) {
    // The second of two holes that touch is an optional ending.
    const place = literal ? rest.indexOf(literal) : rest.search(/[:;,] | \(|$/);
    if (place < 0) return undefined;
    values.push(rest.slice(0, place));
    rest = rest.slice(place + literal.length);
  }
  return [...values, rest];
}

/** Whether a hole has kept to its own link of the chain. */
function keepsToLink({ literals, holes, wraps }: Template, value: string, index: number): boolean {
  const before = literals[index] ?? "";
  const bare = value.replace(QUOTED, "");
  if (index === 0 && !before) return wraps || !(BREAK.test(bare) || bare.includes(", "));
  if (before.endsWith("`") && value.includes("`")) return false;
  if (holes[index]?.nested || /(: |\()$/.test(before)) return true;
  // A quoted value ends with its quotes.
  return !BREAK.test(bare) && !/^, [a-z]/.test(bare);
}

/** Chinese has a space beside Latin letters and digits, and none within itself. What fills a hole can be either. */
function spaced(left: string, right: string): string {
  const [end, start] = [left.slice(-2), right.slice(0, 2)];
  if (/^\p{sc=Han} \p{sc=Han}/u.test(end + start)) return left.slice(0, -1) + right;
  if (/\p{sc=Han}$/u.test(end) && /^ \p{sc=Han}/u.test(start)) return left + right.slice(1);
  const needsSpace = /\p{sc=Han}[\w`"]|[\w`"]\p{sc=Han}/u.test(end.slice(-1) + start.slice(0, 1));
  return left + (needsSpace ? " " : "") + right;
}

/** The letters of a text that may be English words. */
function lettersIn(text: string): number {
  return text.replace(QUOTED, "").replace(/[^a-z]/gi, "").length;
}

interface Reading {
  text: string;
  /** The letters that were not translated. Of several readings, the one with the fewest is right. */
  left: number;
}

class Reader {
  private readonly templates: Template[];
  private tries = 0;

  constructor(
    private readonly catalogues: readonly Catalogue[],
    message: string,
  ) {
    const lowered = message.toLowerCase();
    this.templates = catalogues
      .flatMap(({ templates }) => templates)
      .filter(({ literals }) => literals.every((literal) => lowered.includes(literal.toLowerCase())))
      .sort((a, b) => Number(b.wraps) - Number(a.wraps) || b.letters - a.letters);
  }

  /** From the left, the longest run of links that has a translation, and so on. */
  chain(text: string, depth: number): Reading {
    if (depth > MOST_DEPTH || this.tries > MOST_TRIES) return { text, left: text.length };
    const joints = [...text.matchAll(JOINT)].filter(([, joint]) => joint).slice(0, MOST_LINKS);
    const ends = [...joints.map(({ index }) => index), text.length];
    let [said, left, start, next, joint, wasTranslated] = ["", 0, 0, 0, "", false];
    while (next < ends.length) {
      const found = this.longest(text, start, ends.slice(next), depth);
      const end = found?.end ?? ends[next] ?? text.length;
      if (found || wasTranslated) joint = joint === " " && said.endsWith("。") ? "" : (JOINTS.get(joint) ?? joint);
      said += joint + (found?.text ?? text.slice(start, end));
      left += found?.left ?? lettersIn(text.slice(start, end));
      next = ends.indexOf(end, next) + 1;
      joint = joints[next - 1]?.[0] ?? "";
      [start, wasTranslated] = [end + joint.length, Boolean(found)];
    }
    return { text: said, left };
  }

  private longest(text: string, start: number, ends: number[], depth: number) {
    if (/^[:;,] /.test(text.slice(start, start + 2))) return undefined;
    for (const strict of [true, false]) {
      for (const end of [...ends].reverse()) {
        const link = text.slice(start, end).trim();
        // Outside a hole, a word on its own is more likely a name than a message.
        if (!link || (depth === 0 && !link.includes(" ") && !link.endsWith("."))) continue;
        const reading = this.sentence(link, strict, depth);
        if (reading) return { ...reading, end };
      }
    }
    return undefined;
  }

  /** A message may have been made into a sentence since. */
  private sentence(text: string, strict: boolean, depth: number): Reading | undefined {
    const own = this.whole(text, strict, depth);
    const bare = text.replace(/^[A-Z](?=[a-z ])/, (letter) => letter.toLowerCase()).replace(/\.$/, "");
    if (own ?? bare === text) return own;
    const plain = this.whole(bare, strict, depth);
    return plain && { ...plain, text: plain.text + (text.endsWith(".") ? "。" : "") };
  }

  whole(text: string, strict: boolean, depth: number): Reading | undefined {
    const exact = this.catalogues.find(({ exact }) => exact.has(text))?.exact.get(text);
    if (exact !== undefined) return { text: exact, left: 0 };
    let best: Reading | undefined;
    for (const template of this.templates) {
      if (best?.left === 0 || ++this.tries > MOST_TRIES) break;
      const values = valuesOf(template, text);
      if (!values || (strict && !values.every((value, index) => keepsToLink(template, value, index)))) continue;
      const reading = this.fill(template, values, depth);
      if (reading && reading.left < (best?.left ?? Infinity)) best = reading;
    }
    return best;
  }

  private fill({ literals, holes, translation, letters }: Template, values: string[], depth: number) {
    const filled = new Map<string, string>();
    let left = 0;
    for (const [index, { name, nested }] of holes.entries()) {
      const [value = "", before = ""] = [values[index], literals[index]];
      // What follows a colon and is not nested is somebody else's, and is meant to stay.
      const reading = nested
        ? this.chain(value, depth + 1)
        : { text: value, left: before.endsWith(": ") ? 0 : lettersIn(value) };
      const isCopied = reading.text === value;
      if (letters < TELLING_LETTERS && isCopied && !/(: |[`"[(])$/.test(before)) {
        if (/[^,] /.test(value.replace(QUOTED, "0"))) return undefined;
        if (!before && index === 0 && depth === 0 && letters < FRAGMENT_LETTERS) return undefined;
      }
      filled.set(name, reading.text);
      left += reading.left;
    }
    const parts = translation.split(/\{\+?(\w+)\}/).map((part, index) => (index % 2 ? (filled.get(part) ?? "") : part));
    return { text: parts.reduce(spaced).slice(0, MOST_CHARS * 2), left };
  }
}

/** An error, an alarm or a hint. Whatever has no translation stays as it is. An earlier catalogue comes first. */
export function translateMessage(text: string, catalogues: readonly Catalogue[]): string {
  if (catalogues.length === 0) return text;
  const head = text.slice(0, MOST_CHARS);
  return new Reader(catalogues, head).chain(head, 0).text + text.slice(MOST_CHARS);
}

/** A title or a description, which is translated whole or not at all. */
export function translateLabel(text: string, catalogues: readonly Catalogue[]): string {
  if (catalogues.length === 0 || text.length > MOST_CHARS) return text;
  return new Reader(catalogues, text).whole(text, false, 1)?.text ?? text;
}
