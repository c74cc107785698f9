// Controls, format characters, unassigned code points, blanks other than the space, and whatever draws nothing.
const UNSEEN = /((?:(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

function codePoints(text: string): string {
  return text.replace(/./gsu, (each) => `\\u{${(each.codePointAt(0) ?? 0).toString(16).toUpperCase()}}`);
}

/** Text that a decision rests on. Characters that could hide or reorder some of it are spelled out. */
export function Exact({ text }: { text: string }) {
  return (
    <span class="exact">
      {text.split(UNSEEN).map((part, index) => (index % 2 ? <mark key={index}>{codePoints(part)}</mark> : part))}
    </span>
  );
}
