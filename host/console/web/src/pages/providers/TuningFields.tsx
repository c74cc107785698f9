import { LIMITS } from "../../api/limits";
import { binder, LinesField, SelectField, TextField } from "../../ui/inputs";
import { choosesCache, type Draft } from "./draft";
import { useProviderText } from "./strings";

export function TuningFields({ draft, onChange }: { draft: Draft; onChange: (draft: Draft) => void }) {
  const m = useProviderText();
  const field = binder(draft, onChange);
  const flag: [string, string][] = [
    ["", m.byDefault],
    ["true", m.on],
    ["false", m.off],
  ];
  return (
    <div class="fields">
      <TextField label={m.window} type="number" min={1} placeholder={m.detected} {...field("context_window")} />
      <TextField label={m.maxTokens} type="number" min={1} placeholder={m.byDefault} {...field("max_tokens")} />
      <TextField
        label={m.temperature}
        type="number"
        min={0}
        max={LIMITS.temperature}
        step="any"
        placeholder={m.byDefault}
        {...field("temperature")}
      />
      <SelectField label={m.thinking} options={flag} {...field("thinking")} />
      <TextField
        label={m.effort}
        suggestions={["low", "medium", "high"]}
        placeholder={m.byDefault}
        {...field("reasoning_effort")}
      />
      <TextField label={m.tier} placeholder={m.byDefault} {...field("service_tier")} />
      <SelectField
        label={m.frames}
        options={[
          ["", m.byDefault],
          ["call", m.framesCall],
          ["user_text", m.framesText],
        ]}
        {...field("frames")}
      />
      {choosesCache(draft) && (
        <SelectField
          label={m.cache}
          hint={m.cacheHint}
          options={[
            ["", m.minutes(LIMITS.cacheMinutes)],
            ["true", m.minutes(LIMITS.longCacheMinutes)],
          ]}
          {...field("long_cache")}
        />
      )}
      <TextField label={m.secret} hint={m.secretHint} pattern={LIMITS.providerSecretPattern} {...field("secret")} />
      {draft.kind === "llamacpp" && <LinesField label={m.args} hint={m.argsHint} {...field("args")} />}
      <LinesField label={m.headers} hint={m.headersHint} {...field("headers")} />
      <LinesField label={m.extraBody} hint={m.extraBodyHint} {...field("extra_body")} />
    </div>
  );
}
