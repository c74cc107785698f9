// `npm run generate` rewrites the contract's types. With `--check` it only says whether they are up to date.

import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { format, resolveConfig } from "prettier";
import { loadContract, ownWit } from "../src/contract/load.js";
import { typesOf } from "./types.js";

const filepath = fileURLToPath(new URL("../src/contract/generated.ts", import.meta.url));
const text = await format(typesOf(loadContract(ownWit())), { ...(await resolveConfig(filepath)), filepath });
if (!process.argv.includes("--check")) fs.writeFileSync(filepath, text);
else if (fs.readFileSync(filepath, "utf8") !== text) {
  console.error("wit/ has changed; run `npm --prefix sdk/js run generate`");
  process.exitCode = 1;
}
