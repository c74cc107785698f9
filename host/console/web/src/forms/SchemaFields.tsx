import type { Json } from "../api/types";
import { Field, type Control } from "./Field";
import type { Drafts, SchemaField } from "./schema";
import { useFormText } from "./strings";

interface Props {
  fields: SchemaField[];
  drafts: Drafts;
  onChange: (drafts: Drafts) => void;
}

export function SchemaFields({ fields, drafts, onChange }: Props) {
  if (fields.length === 0) return null;
  return (
    <div class="fields">
      {fields.map((field) => (
        <Field key={field.name} label={field.label} hint={field.hint} required={field.required}>
          {(control) => (
            <Input
              control={control}
              field={field}
              value={drafts.get(field.name) ?? ""}
              onChange={(value) => onChange(new Map(drafts).set(field.name, value))}
            />
          )}
        </Field>
      ))}
    </div>
  );
}

interface InputProps {
  control: Control;
  field: SchemaField;
  value: string;
  onChange: (value: string) => void;
}

function Input({ control, field, value, onChange }: InputProps) {
  const m = useFormText();
  const fallback = field.fallback === undefined ? undefined : display(field.fallback);
  const shared = {
    ...control,
    value,
    onInput: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  switch (field.kind) {
    case "text":
      return <input {...shared} type="text" autocomplete="off" placeholder={fallback} />;
    case "number":
    case "integer":
      return (
        <input
          {...shared}
          type="number"
          step={field.kind === "integer" ? 1 : "any"}
          min={field.minimum}
          max={field.maximum}
          placeholder={fallback}
        />
      );
    case "choice":
      return (
        <select {...shared}>
          <option value="">{fallback === undefined ? m.unset : m.byDefault(fallback)}</option>
          {field.choices.map((choice, index) => (
            <option key={index} value={JSON.stringify(choice)}>
              {display(choice)}
            </option>
          ))}
        </select>
      );
    case "json":
      return <textarea {...shared} class="mono" rows={3} spellcheck={false} placeholder={fallback ?? "JSON"} />;
  }
}

function display(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
