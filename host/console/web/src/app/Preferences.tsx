import { Field } from "../forms/Field";
import { language, LANGUAGES, tables, useMessages } from "../i18n";
import { useStore, type Store } from "../lib/store";
import { theme, THEMES } from "./theme";

export function Preferences() {
  const m = useMessages();
  return (
    <div class="preferences">
      <Choice label={m.shell.language} store={language} choices={LANGUAGES} name={(id) => tables[id].languageName} />
      <Choice label={m.shell.theme} store={theme} choices={THEMES} name={(id) => m.shell.themes[id]} />
    </div>
  );
}

interface ChoiceProps<T> {
  label: string;
  store: Store<T>;
  choices: readonly T[];
  name: (choice: T) => string;
}

function Choice<T extends string>({ label, store, choices, name }: ChoiceProps<T>) {
  const value = useStore(store);
  return (
    <Field label={label}>
      {(control) => (
        <select {...control} value={value} onChange={(event) => store.set(event.currentTarget.value as T)}>
          {choices.map((choice) => (
            <option key={choice} value={choice}>
              {name(choice)}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}
