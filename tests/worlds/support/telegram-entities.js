// The Bot API's rules for the formatting of a message that a bot sends.

const EMPHASIS = ["bold", "italic", "underline", "strikethrough", "spoiler"];
const CODE = ["code", "pre"];
const TYPES = [...EMPHASIS, ...CODE, "text_link", "blockquote"];

function mayHold(outer, inner) {
  const types = [outer.type, inner.type];
  if (types.includes("blockquote")) return outer.type !== inner.type;
  return !types.some((type) => CODE.includes(type)) && types.some((type) => EMPHASIS.includes(type));
}

/** Gives Telegram's objection, if it has one. */
export function objectionTo(text, entities) {
  for (const [index, entity] of entities.entries()) {
    const { type, offset, length, url } = entity;
    const covered = text.slice(offset, offset + length);
    if (!TYPES.includes(type)) return "can't parse MessageEntity: Unsupported type specified";
    if (!length || covered.length !== length || !covered.isWellFormed()) return "entity is not within the text";
    if (type === "text_link" && !URL.parse(url)?.hostname.includes(".")) return `entity URL '${url}' is invalid`;
    for (const other of entities.slice(0, index)) {
      const [start, end] = [Math.max(offset, other.offset), Math.min(offset + length, other.offset + other.length)];
      const isNested = end - start === Math.min(length, other.length);
      if (start < end && !(isNested && mayHold(other, entity))) return `${type} cannot overlap ${other.type}`;
    }
  }
}
