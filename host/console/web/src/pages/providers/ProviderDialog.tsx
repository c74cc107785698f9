import { useState } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { freeName } from "../../lib/names";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";
import { binder, MoreFields, SelectField, TextField } from "../../ui/inputs";
import { toast } from "../../ui/toast";
import { providerApi, UNSAVED, type Catalogue, type Provider } from "./api";
import { ConnectionFields } from "./ConnectionFields";
import { draftOf, requestOf, templates } from "./draft";
import { PriceFields } from "./PriceFields";
import { useProviderText } from "./strings";
import { TuningFields } from "./TuningFields";

interface Props {
  catalogue: Catalogue;
  /** As it was when the dialog opened. Without one, the dialog adds a provider. */
  provider?: Provider;
  onClose: () => void;
}

export function ProviderDialog({ catalogue, provider, onClose }: Props) {
  const m = useProviderText();
  const { common } = useMessages();
  const words = useWords();
  const action = useAction();
  const { providers } = catalogue;
  const names = providers.map(({ name }) => name);
  const choices = templates(catalogue);
  const startFrom = (id: string) => {
    const settings = choices.find(({ name }) => name === id)?.settings ?? { kind: "openai-chat" };
    return draftOf({ name: freeName(id, names, "-"), settings });
  };
  const [template, setTemplate] = useState(choices[0]?.name ?? "");
  const [draft, setDraft] = useState(() => (provider ? draftOf(provider) : startFrom(template)));
  const field = binder(draft, setDraft);

  function choose(id: string) {
    setTemplate(id);
    setDraft(startFrom(id));
  }

  async function save() {
    if (!provider && names.includes(draft.name)) throw new Error(m.nameTaken(draft.name));
    await providerApi.save(draft.name, requestOf(draft, providers), provider?.revision ?? UNSAVED);
    toast(common.saved);
    onClose();
  }

  return (
    <Dialog
      title={provider ? m.edit(provider.name) : m.add}
      confirm={common.save}
      action={action}
      onConfirm={save}
      onClose={onClose}
    >
      {!provider && (
        <div class="fields">
          <SelectField
            label={m.service}
            value={template}
            options={choices.map(({ name, label }) => [name, words.host(label)])}
            onChange={choose}
          />
          <TextField
            label={common.name}
            hint={common.nameHint}
            required
            pattern={LIMITS.idPattern}
            {...field("name")}
          />
        </div>
      )}
      <ConnectionFields key={template} draft={draft} providers={providers} onChange={setDraft} />
      <MoreFields title={m.prices.title}>
        <PriceFields {...field("prices")} />
      </MoreFields>
      <MoreFields title={m.advanced}>
        <TuningFields draft={draft} onChange={setDraft} />
      </MoreFields>
    </Dialog>
  );
}
