import { useRef, useState } from "preact/hooks";
import { useMessages } from "../../i18n";
import { messageOf } from "../../lib/errors";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { useSettled } from "../../lib/useSettled";
import { Dialog } from "../../ui/Dialog";
import { binder, NAME_PATTERN, SelectField, TextField } from "../../ui/inputs";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { providerApi } from "../providers/api";
import { GrantList } from "../worlds/GrantList";
import { botApi } from "./api";
import { useBotsText } from "./strings";

async function loadChoices(signal: AbortSignal) {
  const [{ plugins }, { providers }] = await Promise.all([botApi.plugins(signal), providerApi.list(signal)]);
  return { providers, personas: plugins.filter(({ kind, error }) => kind === "persona" && !error) };
}

/** `usual` is the provider to suggest. */
export function AddBotDialog({ usual, onClose }: { usual?: string; onClose: () => void }) {
  const m = useBotsText();
  const { common, pages } = useMessages();
  const choices = useResource(loadChoices);
  const action = useAction();
  const [draft, setDraft] = useState({ name: "", persona: "companion", provider: usual ?? "offline" });
  const field = binder(draft, setDraft);
  const { personas = [], providers = [] } = choices.data ?? {};
  const persona = personas.find(({ id }) => id === draft.persona);
  // The bundled Persona is trusted.
  const guest = persona?.bundled === false ? persona : undefined;
  const settled = useSettled(guest?.digest ?? "");
  const [secrets, setSecrets] = useState<Record<string, string>>({});
  const created = useRef<string>();
  const provider = providers.some(({ name }) => name === draft.provider) ? draft.provider : "offline";

  function choosePersona(id: string) {
    setDraft({ ...draft, persona: id });
    // What was typed for one plugin must not reach another.
    setSecrets({});
  }

  async function add() {
    // A new bot cannot be given an approval, so it starts with the bundled Persona, which is then swapped.
    if (created.current !== draft.name)
      await botApi.add(draft.name, { persona: guest ? undefined : draft.persona, provider });
    if (guest) {
      created.current = draft.name;
      const given = Object.fromEntries(Object.entries(secrets).filter(([, value]) => value));
      await botApi
        .swapPersona(draft.name, { plugin: draft.persona, approve: true, digest: guest.digest, secrets: given })
        .catch((cause: unknown) => {
          throw new Error(m.notSwapped(draft.name, messageOf(cause)), { cause });
        });
    }
    onClose();
  }

  return (
    <Dialog
      title={m.add}
      confirm={guest ? m.approveAndAdd : m.addConfirm}
      disabled={!choices.data || (guest && !settled)}
      action={action}
      onConfirm={add}
      onClose={onClose}
    >
      <TextField label={common.name} hint={common.nameHint} required pattern={NAME_PATTERN} {...field("name")} />
      <Pending resource={choices} />
      {choices.data && (
        <>
          <SelectField
            label={pages.persona}
            hint={persona?.description ?? undefined}
            options={personas.map(({ id, file }) => [id ?? file, id ?? file])}
            value={draft.persona}
            onChange={choosePersona}
          />
          {guest && (
            <div class="requested">
              <Section title={m.grants} level={3}>
                <GrantList grants={guest.grants} />
              </Section>
            </div>
          )}
          {guest?.secrets.map(({ name, description, required }) => (
            <TextField
              key={name}
              type="password"
              label={name}
              hint={description}
              required={required}
              value={secrets[name] ?? ""}
              onChange={(value) => setSecrets({ ...secrets, [name]: value })}
            />
          ))}
          <SelectField
            label={m.provider}
            options={providers.map(({ name, kind, model }) => [name, kind === "offline" ? name : `${name} · ${model}`])}
            {...field("provider")}
            value={provider}
          />
        </>
      )}
    </Dialog>
  );
}
