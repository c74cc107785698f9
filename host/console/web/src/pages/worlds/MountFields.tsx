import type { ComponentChildren } from "preact";
import { LIMITS } from "../../api/limits";
import type { SecretDeclaration } from "../../api/types";
import { Field } from "../../forms/Field";
import { useWords } from "../../i18n/words";
import { useMessages } from "../../i18n";
import { TextField } from "../../ui/inputs";
import { useMountText } from "./strings";

interface NameProps {
  value: string;
  onChange: (value: string) => void;
}

export function IdField(props: NameProps) {
  const m = useMountText();
  return <TextField {...props} label={m.id} hint={useMessages().common.nameHint} pattern={LIMITS.idPattern} required />;
}

export function PrefixField(props: NameProps) {
  const m = useMountText();
  return <TextField {...props} label={m.prefix} hint={m.prefixHint} />;
}

type Secrets = ReadonlyMap<string, string>;

/** An empty field leaves its secret as it is. */
export function filledSecrets(values: Secrets): Record<string, string> {
  return Object.fromEntries([...values].filter(([, value]) => value));
}

interface SecretProps {
  declared: SecretDeclaration[];
  /** The names of those that have a value. */
  set?: string[];
  values: Secrets;
  onChange: (values: Secrets) => void;
  /** Goes beside the field of a secret that has a value. */
  beside?: (name: string) => ComponentChildren;
}

export function SecretFields({ declared, set = [], values, onChange, beside }: SecretProps) {
  const words = useWords();
  const m = useMountText();
  return (
    <>
      <small>{m.secretsHint}</small>
      {declared.map(({ name, description, required }) => (
        <Field
          key={name}
          label={words.label(name)}
          hint={words.label(description)}
          required={required && !set.includes(name)}
        >
          {(control) => (
            <div class="row">
              {/* "new-password" keeps the browser from handing the saved sign-in token to a plugin. */}
              <input
                {...control}
                type="password"
                autocomplete="new-password"
                placeholder={set.includes(name) ? m.secretSet : m.secretUnset}
                value={values.get(name) ?? ""}
                onInput={(event) => onChange(new Map(values).set(name, event.currentTarget.value))}
              />
              {set.includes(name) && beside?.(name)}
            </div>
          )}
        </Field>
      ))}
    </>
  );
}
