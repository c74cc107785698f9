import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { LIMITS } from "../api/limits";
import { useAction } from "../lib/useAction";
import { Icon } from "../ui/Icon";
import { ErrorNotice } from "../ui/Notice";
import type { Control } from "./Field";
import { FileButton } from "./FileButton";
import { readText, takesFiles } from "./files";
import type { ShapeOf } from "./shape";
import { useFormText } from "./strings";

interface Props {
  control: Partial<Control>;
  label: string;
  shape: ShapeOf<"text">;
  value: string;
  onChange: (value: string) => void;
}

/** One line, until the schema, the value, a paste or the operator asks for more. */
export function TextInput({ control, label, shape, value, onChange }: Props) {
  const m = useFormText();
  const reading = useAction();
  const area = useRef<HTMLTextAreaElement>(null);
  const [opened, setOpened] = useState(false);
  useLayoutEffect(() => {
    if (opened) area.current?.focus();
  }, [opened]);
  const shared = {
    ...control,
    value,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  const fill = (file?: File) => file && reading.run(() => readText(file, LIMITS.settingsBytes).then(onChange));

  if (shape.masked) return <input {...shared} type="password" autocomplete="new-password" />;
  if (shape.multiline || opened || value.includes("\n")) {
    return (
      <div class="long-text">
        <textarea
          {...shared}
          {...takesFiles(([file]) => fill(file))}
          ref={area}
          class="mono"
          rows={8}
          spellcheck={false}
          onFocus={() => setOpened(true)}
        />
        <FileButton class="link" label={m.fillFromFile(label)} onFile={fill}>
          {m.fromFile}
        </FileButton>
        <ErrorNotice error={reading.error} />
      </div>
    );
  }
  return (
    <div class="short-text">
      <input
        {...shared}
        type="text"
        autocomplete="off"
        onPaste={(event) => {
          const pasted = event.clipboardData?.getData("text") ?? "";
          if (!pasted.trim().includes("\n")) return;
          // The browser would join the lines.
          event.preventDefault();
          const { selectionStart, selectionEnd } = event.currentTarget;
          onChange(value.slice(0, selectionStart ?? 0) + pasted + value.slice(selectionEnd ?? 0));
          setOpened(true);
        }}
      />
      <button
        type="button"
        class="quiet"
        aria-label={m.severalLines(label)}
        title={m.severalLines(label)}
        onClick={() => setOpened(true)}
      >
        <Icon name="lines" />
      </button>
    </div>
  );
}
