// The controls for single values. Undefined means that nothing is set, so that the plugin's default applies.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Json } from "../api/types";
import { useWords } from "../i18n/words";
import { isObject, parseJson } from "../lib/json";
import type { Control } from "./Field";
import type { Shape, ShapeOf } from "./shape";
import { useFormText } from "./strings";
import { TextInput } from "./TextInput";

export interface ValueProps<S extends Shape = Shape> {
  label: string;
  shape: S;
  value: Json | undefined;
  onChange: (value: Json | undefined) => void;
}

type Props<S extends Shape = Shape> = ValueProps<S> & { control: Partial<Control> };

const same = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);
const display = (value: Json) => (typeof value === "string" ? value : JSON.stringify(value));

/** A value that does not fit its shape is shown as JSON, so that nothing is lost unseen. */
export function Input(props: Props) {
  const m = useFormText();
  const { control, shape, onChange } = props;
  const value = props.value ?? shape.fallback;
  // Otherwise the control would change under someone who is typing JSON.
  const misfit = useRef(false);

  if (!misfit.current) {
    if (shape.kind === "text" && (value === undefined || typeof value === "string")) {
      const change = (text: string) => onChange(text || shape.fallback ? text : undefined);
      return <TextInput {...props} shape={shape} value={value ?? ""} onChange={change} />;
    }
    if (shape.kind === "number" && (value === undefined || typeof value === "number")) {
      return <NumberInput {...props} shape={shape} />;
    }
    if (shape.kind === "boolean" && typeof shape.fallback === "boolean" && typeof value === "boolean") {
      return (
        <input
          {...control}
          type="checkbox"
          checked={value}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
      );
    }
    if (shape.kind === "boolean") {
      const choices = [true, false].map((each) => ({ value: each, title: each ? m.yes : m.no }));
      return <ChoiceInput {...props} shape={{ ...shape, kind: "choice", choices }} />;
    }
    if (shape.kind === "choice") return <ChoiceInput {...props} shape={shape} />;
  }
  misfit.current = true;
  return <JsonInput {...props} />;
}

/** Keeps what was typed, such as `1.` or half of some JSON, for as long as it stands for `value`. */
function useTyped({ value, onChange }: ValueProps, parse: (text: string) => Json | undefined) {
  const [typed, setTyped] = useState<{ text: string; value: Json | undefined }>();
  const shown = value === undefined ? "" : JSON.stringify(value, null, 2);
  return {
    value: typed && same(typed.value, value) ? typed.text : shown,
    onInput({ currentTarget: { value: text } }: { currentTarget: { value: string } }) {
      const parsed = text.trim() ? parse(text) : undefined;
      const next = text.trim() && parsed === undefined ? value : parsed;
      setTyped({ text, value: next });
      onChange(next);
    },
  };
}

function NumberInput(props: Props<ShapeOf<"number">>) {
  const { control, shape } = props;
  return (
    <input
      {...control}
      {...useTyped(props, Number)}
      type="number"
      step={shape.integer ? 1 : "any"}
      min={shape.minimum}
      max={shape.maximum}
      placeholder={shape.fallback === undefined ? undefined : display(shape.fallback)}
    />
  );
}

function ChoiceInput({ control, shape, value, onChange }: Props<ShapeOf<"choice">>) {
  const m = useFormText();
  const words = useWords();
  const find = (wanted: Json) => shape.choices.find((choice) => same(choice.value, wanted));
  const titleOf = (each: Json) => words.label(find(each)?.title ?? display(each));
  const values = [
    ...shape.choices.map((choice) => choice.value),
    ...(value === undefined || find(value) ? [] : [value]),
  ];
  return (
    <select
      {...control}
      value={value === undefined ? "" : JSON.stringify(value)}
      onChange={(event) => onChange(parseJson(event.currentTarget.value))}
    >
      <option value="">{shape.fallback === undefined ? m.unset : m.byDefault(titleOf(shape.fallback))}</option>
      {values.map((each, index) => (
        <option key={index} value={JSON.stringify(each)}>
          {titleOf(each)}
        </option>
      ))}
    </select>
  );
}

/** While its text is not JSON, the browser refuses to submit the form. */
export function JsonInput({ objectOnly, ...props }: Props & { objectOnly?: boolean }) {
  const m = useFormText();
  const area = useRef<HTMLTextAreaElement>(null);
  const faultOf = (text: string) => {
    const parsed = parseJson(text);
    return parsed === undefined ? m.notJson : objectOnly && !isObject(parsed) ? m.notObject : "";
  };
  const typed = useTyped(props, (text) => (faultOf(text) ? undefined : parseJson(text)));
  const fault = typed.value.trim() && faultOf(typed.value);
  useLayoutEffect(() => area.current?.setCustomValidity(fault), [fault]);
  const { fallback } = props.shape;
  return (
    <textarea
      {...props.control}
      {...typed}
      ref={area}
      class="mono"
      rows={Math.min(Math.max(typed.value.split("\n").length, 2), 20)}
      spellcheck={false}
      aria-invalid={Boolean(fault)}
      placeholder={fallback === undefined ? "JSON" : JSON.stringify(fallback)}
    />
  );
}
