// One chunk, which only a reader of Chinese fetches.
const areas = import.meta.glob<Record<string, string>>("./*.json", { eager: true, import: "default" });

export const texts = Object.fromEntries(Object.values(areas).flatMap((area) => Object.entries(area)));
