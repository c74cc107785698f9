import type { SecretDeclaration } from "../../api/types";
import { Field } from "../../forms/Field";
import { Section } from "../../ui/Section";
import { useMountText } from "./strings";

const ID_PATTERN = "[a-z][a-z0-9_\\-]{0,31}";

/** The plugin's id, numbered if a World has it already. */
export function freeId(plugin: string, taken: string[]): string {
  let id = plugin;
  for (let count = 2; taken.includes(id); count++) id = `${plugin}-${count}`;
  return id;
}

interface Names {
  id: string;
  prefix: string;
}

export function NameFields({ names, onChange }: { names: Names; onChange: (names: Names) => void }) {
  const m = useMountText();
  const plain = { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;
  return (
    <div class="fields">
      <Field label={m.id} hint={m.idHint} required>
        {(control) => (
          <input
            {...control}
            {...plain}
            pattern={ID_PATTERN}
            value={names.id}
            onInput={(event) => onChange({ ...names, id: event.currentTarget.value })}
          />
        )}
      </Field>
      <Field label={m.prefix} hint={m.prefixHint}>
        {(control) => (
          <input
            {...control}
            {...plain}
            value={names.prefix}
            onInput={(event) => onChange({ ...names, prefix: event.currentTarget.value })}
          />
        )}
      </Field>
    </div>
  );
}

interface SecretProps {
  declared: SecretDeclaration[];
  values: ReadonlyMap<string, string>;
  onChange: (values: ReadonlyMap<string, string>) => void;
}

export function SecretFields({ declared, values, onChange }: SecretProps) {
  const m = useMountText();
  return (
    <Section level={3} title={m.secrets}>
      <small>{m.secretsHint}</small>
      {declared.map(({ name, description, required }) => (
        <Field key={name} label={name} hint={description} required={required}>
          {(control) => (
            // "new-password" keeps the browser from handing the saved sign-in token to a plugin.
            <input
              {...control}
              type="password"
              autocomplete="new-password"
              value={values.get(name) ?? ""}
              onInput={(event) => onChange(new Map(values).set(name, event.currentTarget.value))}
            />
          )}
        </Field>
      ))}
    </Section>
  );
}
