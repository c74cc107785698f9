const LENGTH = 280;
const LEAD = 20;

/** The start of a text or, given a keyword, the part around its first hit, with the hits marked. */
export function Excerpt({ text, keyword }: { text: string; keyword: string }) {
  const pattern = keyword && new RegExp(`(${keyword.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
  const hit = pattern ? text.search(pattern) : 0;
  const start = hit > LEAD * 2 ? hit - LEAD : 0;
  const end = start + LENGTH + keyword.length;
  // A cut may fall inside a surrogate pair.
  const part = text.slice(start, end).replace(/^\p{Cs}|\p{Cs}$/gu, "");
  return (
    <span class="excerpt">
      {start > 0 && "…"}
      {pattern
        ? part.split(pattern).map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece))
        : part}
      {end < text.length && "…"}
    </span>
  );
}
