import { useState } from "preact/hooks";
import { translated } from "../i18n";
import { number } from "../lib/format";

const SHOWN_CHARACTERS = 4000;

const useText = translated(
  { all: (count: number) => `Show all ${number(count)} characters`, less: "Show less" },
  { all: (count) => `显示全部 ${number(count)} 个字符`, less: "收起" },
);

/** The length in code points, and the first `limit` of them. */
function measure(text: string, limit: number): { count: number; start: string } {
  let [count, end] = [0, 0];
  for (const character of text) if (++count <= limit) end += character.length;
  return { count, start: text.slice(0, end) };
}

/** Text of any length. Only its start enters the page until the reader asks for the rest. */
export function LongText({ text, prose }: { text: string; prose?: boolean }) {
  const m = useText();
  const [whole, setWhole] = useState(false);
  const cut = text.length > SHOWN_CHARACTERS ? measure(text, SHOWN_CHARACTERS) : undefined;
  const isLong = cut !== undefined && cut.count > SHOWN_CHARACTERS;
  const shown = isLong && !whole ? `${cut.start}…` : text;
  return (
    <div>
      {prose ? <p class="plain">{shown}</p> : <pre class="block">{shown}</pre>}
      {isLong && (
        <button type="button" class="link" onClick={() => setWhole(!whole)}>
          {whole ? m.less : m.all(cut.count)}
        </button>
      )}
    </div>
  );
}
