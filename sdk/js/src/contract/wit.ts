// Reads the contract's WIT, so that the mapping to JavaScript follows it without being written out.
// It knows the part of the language that the contract uses, and refuses the rest.

/** A primitive, the name of a definition, or a container. */
export type Shape = string | { list: Shape } | { option: Shape };

export interface Member {
  name: string;
  shape?: Shape;
  doc?: string;
}

export type Field = Member & { shape: Shape };

export interface Func {
  name: string;
  async: boolean;
  /** An `AbortSignal` can end the wait for it. */
  abortable: boolean;
  parameters: Field[];
  result?: Shape;
  doc?: string;
}

export type Definition = { doc?: string } & (
  | { kind: "record"; members: Field[] }
  | { kind: "variant" | "enum"; members: Member[] }
  | { kind: "resource"; functions: Func[] }
  | { kind: "alias"; shape: Shape }
);

export interface Interface {
  name: string;
  direction?: "import" | "export";
  personaOnly: boolean;
  functions: Func[];
  doc?: string;
}

export interface Contract {
  /** Such as `insula:plugin@1.1.0`. */
  package: string;
  /** By `interface.name`. */
  types: Record<string, Definition>;
  interfaces: Interface[];
}

const WAITS_FOR_OUTSIDE = ["clock", "http", "websocket", "tcp", "process", "cognition", "ask"];
const PRIMITIVE = /^(bool|string|[us](8|16|32|64)|f(32|64))$/;

export const camel = (name: string): string => name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());

class Reader {
  doc?: string;
  readonly #tokens: string[];

  constructor(
    readonly file: string,
    text: string,
  ) {
    const tokens = text.match(/\/\/.*|->|[\w%@-]+(\.\d+)*|\S/g) ?? [];
    this.#tokens = tokens.filter((token) => !/^\/\/(?!\/)/.test(token)).reverse();
  }

  /** Skips doc comments, and leaves them in `doc`. */
  peek(): string | undefined {
    const lines = [];
    while (this.#tokens.at(-1)?.startsWith("///")) lines.push(this.#tokens.pop()?.slice(3).trim());
    if (lines.length > 0) this.doc = lines.join(" ");
    return this.#tokens.at(-1);
  }

  takeDoc(): string | undefined {
    this.peek();
    const { doc } = this;
    this.doc = undefined;
    return doc;
  }

  next(expected?: string): string {
    const token = this.peek();
    if (token === undefined || (expected && token !== expected)) this.refuse(token);
    this.#tokens.pop();
    return token.replace("%", "");
  }

  accept(token: string): boolean {
    return this.peek() === token && !!this.next();
  }

  between<T>(open: string, close: string, item: () => T): T[] {
    const items = [];
    for (this.next(open); !this.accept(close); this.accept(",")) items.push(item());
    return items;
  }

  refuse(token = "the end"): never {
    throw new Error(`this SDK cannot read ${this.file} at ${token}; use the WIT that came with it`);
  }
}

function readInterface(reader: Reader, contract: Contract): Interface {
  const doc = reader.takeDoc();
  const owner = reader.next();
  const used = new Map<string, string>();

  const shape = (): Shape | undefined => {
    const name = reader.next();
    if (reader.peek() !== "<")
      return name === "_" ? undefined : PRIMITIVE.test(name) ? name : (used.get(name) ?? `${owner}.${name}`);
    const [first] = reader.between("<", ">", shape);
    // Every result's error is the contract's own, which is thrown.
    if (name === "result" || name === "borrow") return first;
    if (first && name === "list") return { list: first };
    return first && name === "option" ? { option: first } : reader.refuse(name);
  };
  const field = (): Field => {
    const [doc, name] = [reader.takeDoc(), camel(reader.next()), reader.next(":")];
    return { name, doc, shape: shape() ?? reader.refuse("_") };
  };
  const choice = (): Member => {
    const [doc, name] = [reader.takeDoc(), reader.next()];
    return { name, doc, shape: reader.peek() === "(" ? reader.between("(", ")", shape)[0] : undefined };
  };
  const func = (doc = reader.takeDoc(), name = reader.next()): Func => {
    reader.next(":");
    const async = reader.accept("async");
    reader.next("func");
    const parameters = reader.between("(", ")", field);
    const result = reader.accept("->") ? shape() : undefined;
    reader.next(";");
    return { name: camel(name), doc, async, abortable: async && WAITS_FOR_OUTSIDE.includes(owner), parameters, result };
  };

  const functions: Func[] = [];
  reader.between("{", "}", () => {
    const [doc, word] = [reader.takeDoc(), reader.next()];
    if (reader.peek() === ":") return functions.push(func(doc, word));
    const name = reader.next();
    const define = (definition: Definition) => (contract.types[`${owner}.${name}`] = { ...definition, doc });
    if (word === "record") return define({ kind: word, members: reader.between("{", "}", field) });
    if (word === "variant" || word === "enum") return define({ kind: word, members: reader.between("{", "}", choice) });
    if (word === "resource") return define({ kind: word, functions: reader.between("{", "}", () => func()) });
    if (word === "type" && reader.next("=")) define({ kind: "alias", shape: shape() ?? reader.refuse("_") });
    else if (word === "use" && reader.next("."))
      for (const type of reader.between("{", "}", () => reader.next())) used.set(type, `${name}.${type}`);
    else reader.refuse(word);
    return reader.next(";");
  });
  return { name: owner, doc, functions, personaOnly: reader.file === "persona.wit" };
}

/** `files` maps the names of the `.wit` files to their text. */
export function parseWit(files: Record<string, string>): Contract {
  const contract: Contract = { package: "", types: {}, interfaces: [] };
  const directions = new Map<string, Interface["direction"]>();
  for (const [file, text] of Object.entries(files)) {
    contract.package = /^package (\S+);/m.exec(text)?.[1] ?? contract.package;
    const reader = new Reader(file, text);
    while (reader.peek()) {
      const word = reader.next();
      if (word === "interface") contract.interfaces.push(readInterface(reader, contract));
      else if (word === "import" || word === "export") directions.set(reader.next(), word);
    }
  }
  for (const each of contract.interfaces) each.direction = directions.get(each.name);
  return contract;
}
