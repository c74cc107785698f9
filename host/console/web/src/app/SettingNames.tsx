import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useMessages } from "../i18n";
import { useProviderText } from "../pages/providers/strings";
import { FieldLabels } from "../ui/Hint";

/** The host names a setting by its key, for those who edit files. Within this, it goes by its field's label. */
export function SettingNames({ children }: { children: ComponentChildren }) {
  const m = useProviderText();
  const { toolPrefix } = useMessages().bot;
  const labels = useMemo(
    () =>
      new Map(
        Object.entries({
          kind: m.protocol,
          preset: m.service,
          base_url: m.address,
          model: m.model,
          secret: m.secret,
          context_window: m.window,
          max_tokens: m.maxTokens,
          temperature: m.temperature,
          thinking: m.thinking,
          reasoning_effort: m.effort,
          service_tier: m.tier,
          multimodal: m.images,
          frames: m.frames,
          long_cache: m.cache,
          args: m.args,
          headers: m.headers,
          extra_body: m.extraBody,
          prices: m.prices.title,
          from_input: m.prices.from,
          tool_prefix: toolPrefix,
        }),
      ),
    [m, toolPrefix],
  );
  return <FieldLabels.Provider value={labels}>{children}</FieldLabels.Provider>;
}
