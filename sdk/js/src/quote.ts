const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\" };
const UNSAFE = /["\\\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/**
 * Outside text as one JSON string on one line, so that it cannot pass for another event or another sender's line.
 * Control characters, line separators and bidirectional controls are escaped, and all other text is kept.
 */
export function quote(text: string): string {
  const escape = (unsafe: string) =>
    SHORT_ESCAPES[unsafe] ?? `\\u${unsafe.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `"${text.toWellFormed().replace(UNSAFE, escape)}"`;
}
