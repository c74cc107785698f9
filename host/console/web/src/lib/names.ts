/** `base`, numbered if it is taken. */
export function freeName(base: string, taken: (string | undefined)[], separator: string): string {
  let name = base;
  for (let count = 2; taken.includes(name); count++) name = `${base}${separator}${count}`;
  return name;
}
