const SPELLINGS = new Map(
  ["API", "HTTP", "ID", "IDs", "JSON", "KiB", "MiB", "OPML", "SASL", "TLS", "URL", "URLs"].map((word) => [
    word.toLowerCase(),
    word,
  ]),
);

/** A label for a member that has no title: `soft_rounds` and `softRounds` become "Soft rounds". */
export function inWords(key: string): string {
  const words = key.split(/[_\s-]+|(?<=[a-z])(?=[A-Z][a-z])/).filter(Boolean);
  const spelt = words.map((word) => SPELLINGS.get(word.toLowerCase()) ?? word.replace(/^[A-Z](?=[a-z])/, lower));
  return spelt.join(" ").replace(/^[a-z]/, upper) || key;
}

const lower = (letter: string) => letter.toLowerCase();
const upper = (letter: string) => letter.toUpperCase();
