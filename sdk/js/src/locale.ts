// The engine has no data on locales or time zones, and its own methods ignore the arguments that name one.

const DATES = "`clock.toLocal` gives the wall clock of the bot's zone, and `toISOString` UTC";
const NUMBERS = "use `toFixed`, or format it yourself";

/** Each with its owner, its name, the position of its first argument about a locale, and what to do instead. */
const METHODS: [owner: object, name: string, first: number, advice: string][] = [
  [Date.prototype, "toLocaleString", 0, DATES],
  [Date.prototype, "toLocaleDateString", 0, DATES],
  [Date.prototype, "toLocaleTimeString", 0, DATES],
  [Number.prototype, "toLocaleString", 0, NUMBERS],
  [BigInt.prototype, "toLocaleString", 0, NUMBERS],
  [Array.prototype, "toLocaleString", 0, "use `join`"],
  [Object.getPrototypeOf(Uint8Array.prototype) as object, "toLocaleString", 0, "use `join`"],
  [String.prototype, "toLocaleLowerCase", 0, "use `toLowerCase`"],
  [String.prototype, "toLocaleUpperCase", 0, "use `toUpperCase`"],
  [String.prototype, "localeCompare", 1, "with no further argument it compares code points"],
];

export const NO_INTL = `a plugin has no data on locales or time zones; ${DATES}`;

/** Makes those methods throw when they are given a locale or options, for as long as `applies` says so. */
export function refuseLocales(applies: () => boolean = () => true): void {
  for (const [owner, name, first, advice] of METHODS) {
    const real = Reflect.get(owner, name) as (...values: unknown[]) => unknown;
    const apply = (target: typeof real, self: unknown, values: unknown[]) => {
      if (values.slice(first).some((value) => value !== undefined) && applies())
        throw new RangeError(`${name} cannot take a locale or options, since a plugin has no data on them; ${advice}`);
      return target.apply(self, values);
    };
    Object.defineProperty(owner, name, { value: new Proxy(real, { apply }), writable: true, configurable: true });
  }
}
