// Says how a later JSON Schema breaks the programs that send or read what an earlier one described.

/** For each bound, whether the second value lets less through than the first. */
const BOUNDS = Object.entries({
  ...Object.fromEntries(["minimum", "exclusiveMinimum", "minLength", "minItems"].map((key) => [key, (a, b) => b > a])),
  ...Object.fromEntries(["maximum", "exclusiveMaximum", "maxLength", "maxItems"].map((key) => [key, (a, b) => b < a])),
  ...Object.fromEntries(["pattern", "format", "multipleOf"].map((key) => [key, (a, b) => b !== a])),
});

function merge(a, b) {
  const required = [...(a.required ?? []), ...(b.required ?? [])];
  return { ...a, ...b, required, properties: { ...a.properties, ...b.properties } };
}

/** The plain schemas of which a value fits one. Each has one `type`, or none if any will do. */
function alternatives(schema, document) {
  const { $ref, allOf = [], oneOf, anyOf, type, ...own } = schema;
  const expand = (inner) => alternatives(inner, document);
  const target =
    $ref &&
    $ref
      .split("/")
      .slice(1)
      .reduce((place, key) => place[key], document);
  const factors = [
    [type].flat().map((one) => (one ? { type: one } : {})),
    ...[...allOf, ...(target ? [target] : [])].map(expand),
    ...[oneOf, anyOf].filter(Boolean).map((choices) => choices.flatMap(expand)),
  ];
  const all = factors.reduce((sofar, factor) => sofar.flatMap((a) => factor.map((b) => merge(a, b))), [own]);
  // The choices of an enum can be listed in one schema or in one each.
  const isChoice = (one) => one.type === "string" && valuesOf(one);
  const choices = all.filter(isChoice).flatMap(valuesOf);
  return [
    ...all.filter((one) => !isChoice(one)),
    ...(choices.length ? [{ ...own, type: "string", enum: choices }] : []),
  ];
}

const valuesOf = (schema) => ("const" in schema ? [schema.const] : schema.enum);

/** Objects of one union are told apart by their member `type`. */
function nameOf({ type = "anything", properties }) {
  const tags = valuesOf(properties?.type ?? {});
  return tags?.length === 1 ? `${type} ${tags[0]}` : type;
}

const covers = (wide, narrow) =>
  !wide.type || nameOf(wide) === nameOf(narrow) || (wide.type === "number" && narrow.type === "integer");

class Comparison {
  breaks = [];
  #open = new Set();

  constructor(isSent, oldDocument, newDocument) {
    Object.assign(this, { isSent, oldDocument, newDocument });
  }

  schemas(place, old, now) {
    // A schema can refer to itself.
    if (this.#open.has(old)) return;
    this.#open.add(old);
    const [before, after] = [alternatives(old, this.oldDocument), alternatives(now, this.newDocument)];
    const fits = (a, b) => (this.isSent ? covers(b, a) : covers(a, b));
    for (const one of before) {
      const match = after.find((other) => fits(one, other));
      const isTagged = nameOf(one).includes(" ");
      if (match) this.#plain(isTagged ? `${place}(${nameOf(one)})` : place, one, match);
      else if (this.isSent || one.type !== "null") this.breaks.push(`${place} can no longer be ${nameOf(one)}`);
    }
    const isOpenUnion = before.some((one) => nameOf(one).includes(" "));
    for (const other of this.isSent ? [] : after) {
      const isKnown = before.some((one) => fits(one, other)) || (isOpenUnion && other.type === "object");
      if (!isKnown) this.breaks.push(`${place} can now be ${nameOf(other)}`);
    }
    this.#open.delete(old);
  }

  #plain(place, old, now) {
    const [values, newValues] = [valuesOf(old), valuesOf(now)];
    for (const value of newValues ? (values ?? []) : []) {
      if (!newValues.includes(value)) this.breaks.push(`${place} can no longer be ${JSON.stringify(value)}`);
    }
    if (this.isSent) this.#strictness(place, old, now);
    if (old.items && now.items) this.schemas(`${place}[]`, old.items, now.items);
    if (!this.isSent && old.items && !now.items) this.breaks.push(`${place}[] can now be anything`);
    const [rest, newRest] = [old, now].map(({ additionalProperties }) => additionalProperties);
    if (typeof rest === "object" && typeof newRest === "object") this.schemas(`${place}.*`, rest, newRest);
    if (now.type) this.#members(place, old, now);
  }

  #strictness(place, old, now) {
    if (valuesOf(now) && !valuesOf(old)) this.breaks.push(`${place} now takes only some values`);
    if ("default" in old && JSON.stringify(old.default) !== JSON.stringify(now.default)) {
      this.breaks.push(`${place} has another default`);
    }
    if (now.additionalProperties === false && old.additionalProperties !== false) {
      this.breaks.push(`${place} now refuses unknown members`);
    }
    for (const [key, isStricter] of BOUNDS) {
      if (key in now && (!(key in old) || isStricter(old[key], now[key])))
        this.breaks.push(`${place} has a stricter ${key}`);
    }
  }

  #members(place, old, now) {
    for (const [name, member] of Object.entries(old.properties ?? {})) {
      if (now.properties?.[name]) this.schemas(`${place}.${name}`, member, now.properties[name]);
      else this.breaks.push(`${place}.${name} is gone`);
    }
    const [more, fewer, what] = this.isSent ? [now, old, "is now required"] : [old, now, "can now be missing"];
    for (const name of more.required ?? []) {
      if (!fewer.required?.includes(name) && now.properties?.[name]) this.breaks.push(`${place}.${name} ${what}`);
    }
  }
}

/** `isSent` says whether programs send such values or read them. A `$ref` is looked up in its own document. */
export function schemaBreaks(place, isSent, old, now, oldDocument = old, newDocument = now) {
  const comparison = new Comparison(isSent, oldDocument, newDocument);
  comparison.schemas(place, old, now);
  return comparison.breaks;
}
