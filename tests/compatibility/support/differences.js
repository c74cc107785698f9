// Compares an answer with a recorded one. A later version may add members to objects, and nothing else.

const isObject = (value) => typeof value === "object" && value !== null;

export function differences(recorded, now, place = "") {
  if (!isObject(recorded) || !isObject(now) || Array.isArray(recorded) !== Array.isArray(now)) {
    return recorded === now ? [] : [`${place} was ${JSON.stringify(recorded)}, and is ${JSON.stringify(now)}`];
  }
  if (Array.isArray(recorded) && recorded.length !== now.length) {
    return [`${place} had ${recorded.length} items, and has ${now.length}`];
  }
  return Object.keys(recorded).flatMap((key) => differences(recorded[key], now[key], `${place}/${key}`));
}
