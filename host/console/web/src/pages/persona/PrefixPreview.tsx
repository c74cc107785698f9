import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { useWords } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { personaApi, type Prompt } from "./api";
import { usePersonaText } from "./strings";

const TYPING_PAUSE_MS = 250;

/** The last answer stays on screen until the next one comes. */
function usePreview(bot: string, { mount, key }: Prompt, text: string) {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const preview = useResource(
    useCallback(
      (signal: AbortSignal) => personaApi.preview(bot, { mount, key }, settled, signal),
      [bot, mount, key, settled],
    ),
  );
  const last = useRef<Schemas["PromptPreview"]>();
  last.current = preview.error ? undefined : (preview.data ?? last.current);
  return { ...preview, data: last.current };
}

export function PrefixPreview({ bot, prompt, text }: { bot: string; prompt: Prompt; text: string }) {
  const m = usePersonaText();
  const words = useWords();
  const preview = usePreview(bot, prompt, text);
  const { data } = preview;
  const own = data?.text.trim() ?? "";
  const holder = data?.inPrefix && own ? data.segments.find((segment) => segment.text.includes(own)) : undefined;
  const box = useRef<HTMLDivElement>(null);
  const found = Boolean(holder);
  useLayoutEffect(() => {
    const place = box.current?.querySelector("mark");
    if (place) box.current?.scrollTo({ top: place.offsetTop - 48 });
  }, [found]);

  return (
    <div class="stack">
      {data && !data.inPrefix && (
        <Section title={m.filledIn}>
          <small>{m.notInPrefix}</small>
          <pre class="block">{data.text}</pre>
        </Section>
      )}
      <Section title={m.prefix}>
        <Pending resource={preview} />
        {data && (
          <div class="prefix card stack" ref={box} tabIndex={0} role="group" aria-label={m.prefixText}>
            {data.segments.map((segment, index) => (
              <div key={index}>
                <p class="caption">{words.label(segment.title)}</p>
                <pre>{segment === holder ? <Marked text={segment.text} part={own} /> : segment.text}</pre>
              </div>
            ))}
          </div>
        )}
      </Section>
    </div>
  );
}

function Marked({ text, part }: { text: string; part: string }) {
  const start = text.indexOf(part);
  return (
    <>
      {text.slice(0, start)}
      <mark>{part}</mark>
      {text.slice(start + part.length)}
    </>
  );
}
