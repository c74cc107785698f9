// A reporter for `node --test` that gives one line for each skipped test, and nothing else.

import path from "node:path";

export default async function* skips(events) {
  for await (const { type, data } of events) {
    if (type !== "test:pass" || !data.skip) continue;
    const place = data.file ? `${path.relative(".", data.file)}: ` : "";
    yield `  ${place}${data.name} (${data.skip === true ? "no reason given" : data.skip})\n`;
  }
}
