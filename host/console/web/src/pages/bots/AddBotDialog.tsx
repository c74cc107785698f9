import { useState } from "preact/hooks";
import { api } from "../../api";
import { LIMITS } from "../../api/limits";
import { useFormAction } from "../../forms/labels";
import { shapeOf } from "../../forms/shape";
import { useMessages } from "../../i18n";
import { useWords, useWordsOf } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { useSettled } from "../../lib/useSettled";
import { Dialog } from "../../ui/Dialog";
import { binder, SelectField, TextField } from "../../ui/inputs";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { providerApi } from "../providers/api";
import { GrantList } from "../worlds/GrantList";
import { botApi } from "./api";
import { useBotsText } from "./strings";

async function loadChoices(signal: AbortSignal) {
  const [{ plugins }, { providers }] = await Promise.all([api.plugins(signal), providerApi.list(signal)]);
  return { providers, personas: plugins.filter(({ kind, error }) => kind === "persona" && !error) };
}

interface Props {
  taken: string[];
  /** The provider to suggest. */
  usual?: string;
  onClose: () => void;
}

export function AddBotDialog({ taken, usual, onClose }: Props) {
  const m = useBotsText();
  const { common, pages } = useMessages();
  const choices = useResource(loadChoices);
  const action = useFormAction(shapeOf({ properties: { folder: { title: m.workspace } } }));
  const [draft, setDraft] = useState({
    name: "",
    workspace: "",
    persona: LIMITS.defaults.persona,
    provider: usual ?? LIMITS.defaults.provider,
  });
  const field = binder(draft, setDraft);
  const { personas = [], providers = [] } = choices.data ?? {};
  const persona = personas.find(({ id }) => id === draft.persona);
  const wordsOf = useWordsOf();
  const words = useWords({ plugin: persona?.id, digest: persona?.digest });
  // Bundled Personas are trusted.
  const guest = persona?.bundled === false ? persona : undefined;
  const settled = useSettled(guest?.digest ?? "");
  const [secrets, setSecrets] = useState<Record<string, string>>({});
  const provider = providers.some(({ name }) => name === draft.provider) ? draft.provider : LIMITS.defaults.provider;

  function choosePersona(id: string) {
    setDraft({ ...draft, persona: id });
    // What was typed for one plugin must not reach another.
    setSecrets({});
  }

  async function add() {
    const { name } = draft;
    // Checked here too, because the secrets go first and would replace those of that bot.
    if (taken.includes(name)) throw new Error(m.nameTaken(name));
    const given = Object.entries(secrets).filter(([, value]) => value);
    const fullName = (secret: string) => `${name}.persona.${secret}`;
    const approval = guest ? { approve: true, digest: guest.digest } : {};
    try {
      for (const [secret, value] of given) await botApi.setSecret(fullName(secret), value);
      await botApi.add(name, {
        persona: draft.persona,
        provider,
        workspace: draft.workspace.trim() || undefined,
        ...approval,
      });
    } catch (error) {
      await Promise.allSettled(given.map(([secret]) => providerApi.removeSecret(fullName(secret))));
      throw error;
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
      <TextField label={common.name} hint={common.nameHint} required pattern={LIMITS.idPattern} {...field("name")} />
      <Pending resource={choices} />
      {choices.data && (
        <>
          <SelectField
            label={pages.persona}
            hint={words.label(persona?.description ?? "")}
            options={personas.map(({ id, file }) => [id ?? file, wordsOf({ plugin: id }).label(id ?? file)])}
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
              label={words.label(name)}
              hint={words.label(description)}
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
          <TextField label={m.workspace} hint={m.workspaceHint} {...field("workspace")} />
        </>
      )}
    </Dialog>
  );
}
