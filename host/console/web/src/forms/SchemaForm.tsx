import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Json, JsonObject } from "../api/types";
import { useWords } from "../i18n/words";
import { isObject } from "../lib/json";
import { Hint } from "../ui/Hint";
import { Icon } from "../ui/Icon";
import { Field } from "./Field";
import { Input, JsonInput, type ValueProps } from "./inputs";
import { blankOf, memberOf, type Shape, type ShapeOf } from "./shape";
import { useFormText } from "./strings";
import { inWords } from "./words";
import "./forms.css";

interface Props {
  shape: Shape;
  value: JsonObject;
  onChange: (value: JsonObject) => void;
}

/** The fields of an object. Members that the schema does not name are kept as they are. */
export function SchemaForm({ shape, value, onChange }: Props) {
  const m = useFormText();
  if (shape.kind === "object") return <Members shape={shape} value={value} onChange={onChange} enforced />;
  return (
    <Field label={m.whole}>
      {(control) => (
        <JsonInput
          objectOnly
          control={control}
          label={m.whole}
          shape={shape}
          value={isEmpty(value) ? undefined : value}
          onChange={(next) => onChange(isObject(next) ? next : {})}
        />
      )}
    </Field>
  );
}

const isEmpty = (value: JsonObject | Json[]) => Object.keys(value).length === 0;

/** The required members of an optional object count only once it has some value. */
function Members({ shape, value, onChange, enforced }: Props & { shape: ShapeOf<"object">; enforced: boolean }) {
  const words = useWords();
  if (shape.members.length === 0) return null;
  function set(name: string, next: Json | undefined) {
    const others = Object.entries(value).filter(([key]) => key !== name);
    onChange(next === undefined ? Object.fromEntries(others) : { ...value, [name]: next });
  }
  return (
    <div class="fields schema">
      {shape.members.map(({ name, required, shape: member }) => (
        <Member
          key={name}
          label={words.label(member.title ?? inWords(name))}
          shape={{ ...member, description: member.description && words.label(member.description) }}
          required={required && member.fallback === undefined && (enforced || !isEmpty(value))}
          value={memberOf(value, name) ?? undefined}
          onChange={(next) => set(name, next)}
        />
      ))}
    </div>
  );
}

function Member({ required, ...props }: ValueProps & { required: boolean }) {
  const m = useFormText();
  const { label, shape, value, onChange } = props;
  const reset = value !== undefined && shape.fallback !== undefined && (
    <button type="button" class="link reset" aria-label={m.resetField(label)} onClick={() => onChange(undefined)}>
      {m.reset}
    </button>
  );
  const content = compound(props, required);
  if (!content) {
    return (
      <Field label={label} hint={shape.description} required={required} aside={reset}>
        {(control) => <Input {...props} control={control} />}
      </Field>
    );
  }
  return (
    <fieldset class={`group ${shape.kind}`} aria-label={label}>
      <legend>
        {label} {reset}
      </legend>
      {shape.description && (
        <small>
          <Hint text={shape.description} />
        </small>
      )}
      {content}
    </fieldset>
  );
}

/** The content of an object or a list, and nothing for any other value. */
function compound({ label, shape, value: own, onChange }: ValueProps, required: boolean): ComponentChildren {
  const value = own ?? shape.fallback;
  const change = (next: JsonObject | Json[]) =>
    onChange(isEmpty(next) && !required && shape.fallback === undefined ? undefined : next);
  if (shape.kind === "object" && (value === undefined || isObject(value))) {
    return <Members shape={shape} value={value ?? {}} onChange={change} enforced={required} />;
  }
  if (shape.kind === "list" && (value === undefined || Array.isArray(value))) {
    return <List label={label} shape={shape} items={value ?? []} onChange={change} />;
  }
  return undefined;
}

interface ListProps {
  label: string;
  shape: ShapeOf<"list">;
  items: Json[];
  onChange: (items: Json[]) => void;
}

/** A row that has no value yet holds null, and must be filled in or removed. */
function List({ label, shape, items, onChange }: ListProps) {
  const m = useFormText();
  const box = useRef<HTMLDivElement>(null);
  // Rows have state of their own, which must stay with them when an earlier one goes.
  const keys = useRef<number[]>([]).current;
  while (keys.length < items.length) keys.push((keys.at(-1) ?? 0) + 1);
  const focusNext = useRef<string>();
  useLayoutEffect(() => {
    if (focusNext.current) box.current?.querySelector<HTMLElement>(focusNext.current)?.focus();
    focusNext.current = undefined;
  });

  function add() {
    focusNext.current = ":scope > .item:last-of-type :is(input, select, textarea)";
    onChange([...items, shape.item.fallback ?? blankOf(shape.item) ?? null]);
  }
  function remove(index: number) {
    focusNext.current = ":scope > button";
    keys.splice(index, 1);
    onChange(items.filter((_, each) => each !== index));
  }

  return (
    <div class="items" ref={box}>
      {items.map((item, index) => {
        const name = `${label} ${index + 1}`;
        const props: ValueProps = {
          label: name,
          shape: { ...shape.item, fallback: undefined },
          value: item ?? undefined,
          onChange: (next) => onChange(items.map((old, each) => (each === index ? (next ?? null) : old))),
        };
        const content = compound(props, true);
        const control = { "aria-label": name, required: item === null };
        return (
          <div class="item" key={keys[index]}>
            {content ? (
              <div class="inset grow" role="group" aria-label={name}>
                {content}
              </div>
            ) : (
              <div class="grow">
                <Input {...props} control={control} />
              </div>
            )}
            <button type="button" class="quiet" aria-label={m.removeItem(name)} onClick={() => remove(index)}>
              <Icon name="close" />
            </button>
          </div>
        );
      })}
      <button
        type="button"
        aria-label={m.addTo(label)}
        disabled={items.length >= (shape.maxItems ?? Infinity)}
        onClick={add}
      >
        <Icon name="plus" /> {m.add}
      </button>
    </div>
  );
}
