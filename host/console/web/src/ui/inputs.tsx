// Labelled controls for forms that the console itself lays out. Their values are the text as typed.

import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId, useRef } from "preact/hooks";
import { Field } from "../forms/Field";

interface Props {
  label: string;
  hint?: string;
  required?: boolean;
  value: string;
  onChange: (value: string) => void;
}

type Attributes = Pick<InputHTMLAttributes, "placeholder" | "pattern" | "min" | "max" | "step" | "maxLength">;

export function TextField({
  label,
  hint,
  required,
  onChange,
  suggestions,
  type = "text",
  ...rest
}: Props & Attributes & { type?: "text" | "number" | "password" | "url"; suggestions?: string[] }) {
  const list = useId();
  return (
    <Field label={label} hint={hint} required={required}>
      {(control) => (
        <>
          <input
            {...control}
            {...rest}
            type={type}
            // Browsers ignore "off" on a password, and would fill in the console's own token.
            autocomplete={type === "password" ? "new-password" : "off"}
            spellcheck={false}
            list={suggestions && list}
            onInput={(event) => onChange(event.currentTarget.value)}
          />
          {suggestions && (
            <datalist id={list}>
              {suggestions.map((each) => (
                <option key={each} value={each} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

export function LinesField({ label, hint, value, onChange }: Props) {
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <textarea
          {...control}
          class="mono"
          rows={2}
          spellcheck={false}
          value={value}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

export function SelectField({
  label,
  hint,
  value,
  options,
  onChange,
}: Props & { options: [value: string, title: string][] }) {
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <select {...control} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
          {options.map(([id, title]) => (
            <option key={id} value={id}>
              {title}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function CheckField({
  label,
  checked,
  onChange,
}: {
  label: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}) {
  return (
    <label class="row">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

/** Fields that most people leave alone. It opens by itself when one of them stops the form. */
export function MoreFields({ title, children }: { title: string; children: ComponentChildren }) {
  const details = useRef<HTMLDetailsElement>(null);
  return (
    <details ref={details} class="more-fields" onInvalidCapture={() => details.current?.setAttribute("open", "")}>
      <summary>{title}</summary>
      <div class="stack">{children}</div>
    </details>
  );
}

/** Holds the text of a form's fields: `<TextField {...field("name")} />`. */
export function binder<Draft>(draft: Draft, onChange: (draft: Draft) => void) {
  return <Key extends keyof Draft>(key: Key) => ({
    value: draft[key],
    onChange: (value: Draft[Key]) => onChange({ ...draft, [key]: value }),
  });
}
