// What vendors refuse in a request's tools and pictures, in words like their own.

import { Refusal } from "./rules.js";

const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];
const SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xFF\xD8\xFF/,
  "image/webp": /^RIFF[^]{4}WEBP/,
  "image/gif": /^GIF8/,
};
const MOST_TOOLS = { "openai-chat": 128, gemini: 512 };
const NO_WEBP = ["llamacpp", "vllm"];

function must(holds, message, details) {
  if (!holds) throw new Refusal(message, details);
}

function* subschemas(schema) {
  yield schema;
  if (typeof schema !== "object") return;
  const named = ["properties", "$defs", "definitions"].flatMap((keyword) => Object.values(schema[keyword] ?? {}));
  const listed = ["allOf", "anyOf", "oneOf", "prefixItems"].flatMap((keyword) => schema[keyword] ?? []);
  for (const inner of [...named, ...listed, schema.items, schema.additionalProperties]) {
    if (inner) yield* subschemas(inner);
  }
}

/** The first thing wrong with a tool's parameters, if any is. */
function schemaFault(vendor, top) {
  if (top.type !== "object" || ["oneOf", "anyOf", "allOf", "enum", "not"].some((keyword) => keyword in top)) {
    return "the top must be an object, with no alternatives";
  }
  if (!top.properties) return "object schema missing properties";
  const isPlain = (name) => /^[\w.-]{1,64}$/.test(name);
  if (vendor === "anthropic" && !Object.keys(top.properties).every(isPlain)) return "a property's key is illegal";
  const pointsAtNothing = (pointer) => !pointer.split("/").reduce((at, step) => at?.[step], { "#": top });
  for (const schema of subschemas(top)) {
    const types = [schema.type ?? []].flat();
    const isDraft2020 =
      typeof schema !== "string" &&
      types.every((type) => TYPES.includes(type)) &&
      !Array.isArray(schema.items) &&
      ![schema.required, schema.exclusiveMinimum, schema.exclusiveMaximum].some((value) => typeof value === "boolean");
    if (!isDraft2020) return "it must match JSON Schema draft 2020-12";
    if (types.includes("array") && !schema.items) return "array schema missing items";
    if (schema.$ref && pointsAtNothing(schema.$ref)) return "a reference points at nothing";
    if (schema.pattern?.includes("\\p")) return "a pattern is not a 'regex'";
    const isUndefined = (name) => schema.properties && !(name in schema.properties);
    if (vendor === "gemini" && schema.required?.some(isUndefined)) return "a required property is not defined";
  }
}

/** How this vendor says that it refuses the tool at this index. */
export function aboutTool(vendor, index, name, fault) {
  if (vendor === "anthropic") return `tools.${index}.custom.input_schema: ${fault}`;
  if (vendor === "gemini") return `tools[0].function_declarations[${index}].parameters: ${fault}`;
  if (vendor === "llamacpp") return `JSON schema conversion failed: ${fault}`;
  return `Invalid schema for function '${name}': ${fault}`;
}

/** `{ name, parameters }` of each tool, in any protocol. */
export function toolsIn(body) {
  const tools = (body.tools ?? []).map((tool) => tool.function ?? tool);
  return tools.map(({ name, parameters, input_schema }) => ({ name, parameters: parameters ?? input_schema }));
}

/** `{ mime, bytes }` of each picture, in any protocol. */
export function picturesIn(body) {
  const parts = (body.messages ?? body.input).flatMap(({ content }) => (Array.isArray(content) ? content : []));
  return parts.flatMap(({ source, image_url: url }) => {
    const address = /^data:(.+?);base64,(.*)/.exec(url?.url ?? url) ?? [];
    const [mime, data] = source ? [source.media_type, source.data] : address.slice(1);
    return mime ? [{ mime, bytes: Buffer.from(data, "base64") }] : [];
  });
}

/** Throws a `Refusal`, or returns. */
export function checkInputs(vendor, body) {
  const [tools, pictures] = [toolsIn(body), picturesIn(body)];
  const most = MOST_TOOLS[vendor] ?? Infinity;
  const tooMany =
    vendor === "gemini"
      ? `At most ${most} function declarations can be specified.`
      : `Invalid 'tools': array too long. Expected an array with maximum length ${most}.`;
  must(tools.length <= most, tooMany);
  tools.forEach(({ name, parameters }, index) => {
    const fault = schemaFault(vendor, parameters);
    must(!fault, aboutTool(vendor, index, name, fault));
  });
  for (const { mime, bytes } of pictures) {
    must(SIGNATURES[mime]?.test(bytes.toString("latin1", 0, 12)), `the image does not match the media type ${mime}`);
    must(mime !== "image/webp" || !NO_WEBP.includes(vendor), "failed to load the image");
    must(mime !== "image/gif" || vendor !== "gemini", "unsupported image type");
    must(bytes.length <= (5 << 20) * 0.75, "an image is above 5 MB");
    const side = mime === "image/png" ? Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) : 0;
    must(side <= (pictures.length > 20 ? 2000 : 8000), "an image's dimensions are too large");
  }
}
