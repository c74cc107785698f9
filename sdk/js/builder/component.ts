// Turns the bundle into a component.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { componentize } from "componentize-qjs";
import { camel, type Contract } from "../src/contract/wit.js";
import type { Bundle } from "./bundle.js";

interface Options {
  sdk: string;
  wit: string;
  isPersona: boolean;
}

const WASI = { random: "wasi:random/random@0.2.0", preopens: "wasi:filesystem/preopens@0.2.0" };

export async function makeComponent(bundle: Bundle, contract: Contract, options: Options): Promise<Uint8Array> {
  const used = contract.interfaces.filter((each) => each.direction && (options.isPersona || !each.personaOnly));
  const names = (direction: string) => used.filter((each) => each.direction === direction).map(({ name }) => name);
  const qualified = (name: string) => contract.package.replace("@", `/${name}@`);

  // The engine can make a future only of a type that the world mentions. See src/guest/pump.ts.
  const world = `package insula:javascript;
    world guest {
      ${used.map(({ direction, name }) => `${direction} ${qualified(name)};`).join("\n")}
      ${Object.values(WASI)
        .map((name) => `import ${name};`)
        .join("\n")}
      import wasi:filesystem/types@0.2.0;
      export bell: func(ring: future<u8>);
    }
    ${fs.readFileSync(path.join(options.sdk, "builder/wasi.wit"), "utf8")}`;

  // All that comes before the bundle is on its first line, so that its line numbers hold.
  const lean = JSON.stringify({ contract, lines: bundle.lines }, (key, value: unknown) =>
    key === "doc" ? undefined : value,
  );
  const jsSource = [
    ...names("import").map((name) => `import $${camel(name)} from "${qualified(name)}";`),
    ...Object.entries(WASI).map(([name, from]) => `import $${name} from "${from}";`),
    `const insulaLink = { ...${lean}, random: $random, preopens: $preopens,`,
    `imports: { ${names("import")
      .map((name) => `${camel(name)}: $${camel(name)}`)
      .join(", ")} } };`,
    bundle.code,
    "const $served = insula.serve(insula.plugin), $bell = () => {}; export { $bell as bell };",
    ...names("export")
      .map(camel)
      .map((name) => `const $$${name} = $served.${name}; export { $$${name} as ${name} };`),
  ].join("");

  const witPath = fs.mkdtempSync(path.join(os.tmpdir(), "insula-wit-"));
  try {
    fs.cpSync(options.wit, path.join(witPath, "deps/insula"), { recursive: true, dereference: true });
    fs.writeFileSync(path.join(witPath, "guest.wit"), world);
    return (await componentize({ witPath, jsSource, world: "guest" })).component;
  } catch (why) {
    throw new Error(`the JavaScript engine cannot load the plugin: ${(why as Error).message}`);
  } finally {
    fs.rmSync(witPath, { recursive: true, force: true });
  }
}
