// Says how a later OpenAPI document breaks the programs that were written against an earlier one.

import { isDeepStrictEqual } from "node:util";
import { schemaBreaks } from "./schemas.js";

/** By method and address. The names of path parameters are not part of a request. */
function operations(document) {
  const entries = Object.entries(document.paths).flatMap(([route, methods]) =>
    Object.entries(methods).map(([method, operation]) => [
      `${method} ${document.servers[0].url}${route.replace(/\{\w+\}/g, "{}")}`,
      { security: document.security, ...operation, place: `${method.toUpperCase()} ${route}`, route },
    ]),
  );
  return new Map(entries);
}

/** As the schema of one object, with the path's parameters named by position. */
function parameters({ parameters = [], route }) {
  const inPath = route.match(/(?<=\{)\w+/g) ?? [];
  const key = (one) => (one.in === "path" ? `path-${inPath.indexOf(one.name) + 1}` : one.name);
  const properties = Object.fromEntries(parameters.map((one) => [key(one), one.schema]));
  return { type: "object", properties, required: parameters.filter((one) => one.required).map(key) };
}

export function apiBreaks(oldDocument, newDocument) {
  const compare = (place, isSent, old = {}, now = {}) =>
    schemaBreaks(place, isSent, old, now, oldDocument, newDocument);
  const content = (place, isSent, old, now) =>
    Object.entries(old?.content ?? {}).flatMap(([type, { schema }]) =>
      now?.content?.[type]
        ? compare(place, isSent, schema, now.content[type].schema)
        : [`${place} is no longer ${type}`],
    );
  const current = operations(newDocument);
  return [...operations(oldDocument)].flatMap(([key, old]) => {
    const [{ place }, now] = [old, current.get(key)];
    if (!now) return [`${place} is gone`];
    const isBodyDemanded = now.requestBody?.required && !old.requestBody?.required;
    const keepsSecurity = old.security.every((way) => now.security.some((other) => isDeepStrictEqual(way, other)));
    return [
      ...(now.operationId === old.operationId ? [] : [`${place} is no longer called ${old.operationId}`]),
      ...(keepsSecurity && (old.security.length > 0 || now.security.length === 0)
        ? []
        : [`${place} needs another credential`]),
      ...compare(`${place} parameters`, true, parameters(old), parameters(now)),
      ...(isBodyDemanded ? [`${place} now needs a body`] : []),
      ...content(`${place} body`, true, old.requestBody, now.requestBody),
      ...Object.entries(old.responses).flatMap(([status, response]) =>
        now.responses[status]
          ? content(`${place} ${status}`, false, response, now.responses[status])
          : [`${place} no longer answers ${status}`],
      ),
    ];
  });
}
