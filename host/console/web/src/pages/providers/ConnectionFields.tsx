import { useEffect, useState } from "preact/hooks";
import { useAction } from "../../lib/useAction";
import { binder, SelectField, TextField } from "../../ui/inputs";
import { ErrorNotice } from "../../ui/Notice";
import { providerApi, type Provider } from "./api";
import { requestOf, sharers, type Draft } from "./draft";
import { useProviderText } from "./strings";
import "./providers.css";

const PROTOCOLS: [string, string][] = [
  ["openai-chat", "Chat Completions"],
  ["openai-responses", "Responses"],
  ["anthropic", "Anthropic Messages"],
];

interface Props {
  draft: Draft;
  providers: Provider[];
  onChange: (draft: Draft) => void;
}

/** The least that reaches a model: where it is, its key, its name, and whether it reads images. */
export function ConnectionFields({ draft, providers, onChange }: Props) {
  const m = useProviderText();
  const field = binder(draft, onChange);
  const listing = useAction();
  const [models, setModels] = useState<string[]>();
  // What the last listing said was of another server or key.
  // eslint-disable-next-line react-hooks/exhaustive-deps
  useEffect(listing.reset, [draft.base_url, draft.kind, draft.key, draft.secret, draft.headers]);

  const choices: [string, string][] = [
    ["", m.imagesIfKnown],
    ["true", m.on],
    ["false", m.off],
  ];
  const images = <SelectField label={m.images} hint={m.imagesHint} options={choices} {...field("multimodal")} />;
  if (draft.kind === "llamacpp") {
    return (
      <>
        <TextField label={m.model} hint={m.ggufHint} required {...field("model")} />
        {images}
      </>
    );
  }

  async function list() {
    setModels(undefined);
    const { models: found } = await providerApi.models(requestOf(draft, providers));
    setModels(found.map(({ id }) => id));
  }

  const isStored = providers.some(({ settings, keyMissing }) => settings.secret === draft.secret && !keyMissing);
  const others = sharers(draft, providers);
  const keyHint = !isStored ? m.keyHint : others.length > 0 ? m.keyShared(others.join(", ")) : m.keyStored;
  return (
    <>
      <div class="fields">
        <TextField
          label={m.address}
          type="url"
          required={!draft.preset}
          placeholder={draft.preset ? m.byDefault : "https://example.com/v1"}
          {...field("base_url")}
        />
        {!draft.preset && <SelectField label={m.protocol} options={PROTOCOLS} {...field("kind")} />}
      </div>
      <TextField label={m.key} type="password" hint={keyHint} {...field("key")} />
      <div class="stack tight">
        <div class="model-row">
          <TextField label={m.model} required={!draft.preset} suggestions={models ?? []} {...field("model")} />
          <button type="button" aria-busy={listing.busy} onClick={() => listing.run(list)}>
            {m.listModels}
          </button>
        </div>
        {models && <small role="status">{m.modelsFound(models.length)}</small>}
        <ErrorNotice error={listing.error} />
      </div>
      {images}
    </>
  );
}
