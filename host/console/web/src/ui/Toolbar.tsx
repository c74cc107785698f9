import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useMessages } from "../i18n";
import { Icon } from "./Icon";

const TYPING_PAUSE_MS = 250;

/** A wrapping row of filters and buttons, above what they act on. */
export function Toolbar({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <div class="toolbar" role="group" aria-label={label}>
      {children}
    </div>
  );
}

interface FilterProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function Filter({
  label,
  value,
  options,
  onChange,
}: FilterProps & { options: [value: string, title: string][] }) {
  return (
    <select aria-label={label} title={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([id, title]) => (
        <option key={id} value={id}>
          {title}
        </option>
      ))}
    </select>
  );
}

/** A filter that came from a link, and goes when it is pressed. */
export function Narrowing({ text, onDrop }: { text: string; onDrop: () => void }) {
  return (
    <button class="narrowing" aria-label={useMessages().common.dropFilter(text)} onClick={onDrop}>
      <span class="clip">{text}</span> <Icon name="close" />
    </button>
  );
}

/** Reports its text once the typing pauses. */
export function Search({ label, value, onChange }: FilterProps) {
  const [draft, setDraft] = useState<string>();
  const timer = useRef<number>();
  useEffect(() => () => clearTimeout(timer.current), []);

  function type(text: string) {
    setDraft(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      onChange(text);
      setDraft(undefined);
    }, TYPING_PAUSE_MS);
  }

  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={draft ?? value}
      onInput={(event) => type(event.currentTarget.value)}
    />
  );
}
