import { useState } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import type { BotSummary } from "../../api/types";
import { useMessages } from "../../i18n";
import { useAction } from "../../lib/useAction";
import { Badge } from "../../ui/Badge";
import { ConfirmButton } from "../../ui/Confirm";
import { Facts } from "../../ui/Facts";
import { ErrorNotice } from "../../ui/Notice";
import { providerApi, type Provider, type TestResult } from "./api";
import { useFigureFacts } from "./figures";
import { useProviderText } from "./strings";
import { TestReport } from "./TestReport";
import { useTest } from "./useTest";

interface Props {
  provider: Provider;
  bots: BotSummary[];
  /** The bot that the buttons act for. */
  bot?: BotSummary;
  onEdit: () => void;
}

export function ProviderCard({ provider, bots, bot, onEdit }: Props) {
  const m = useProviderText();
  const { common } = useMessages();
  const { name, settings } = provider;
  const isBuiltIn = name === LIMITS.defaults.provider;
  const users = bots.flatMap((each) =>
    each.provider?.name === name ? [each.name] : each.provider?.fallback === name ? [m.asFallback(each.name)] : [],
  );
  const isActive = bot?.provider?.name === name;
  const isFallback = bot?.provider?.fallback === name;
  const figures = useFigureFacts(provider.figures);
  const choosing = useAction();
  const testing = useAction();
  const probe = useTest();
  const [result, setResult] = useState<TestResult>();

  async function test(by: string) {
    setResult(undefined);
    setResult(await probe.run(name, by));
  }

  // A test says nothing about the settings that follow it.
  function edit() {
    setResult(undefined);
    probe.cancel();
    testing.reset();
    onEdit();
  }

  return (
    <article class="card stack tight" aria-label={name}>
      <div class="card-head">
        <h2>{name}</h2>
        {isActive && <Badge tone="good">{m.active}</Badge>}
        {isFallback && <Badge tone="info">{m.fallback}</Badge>}
        {provider.keyMissing && <Badge tone="bad">{m.keyMissing}</Badge>}
      </div>
      <Facts
        items={
          provider.kind === "offline"
            ? [
                [m.model, m.offlineHint],
                [m.usedBy, users.join(", ")],
              ]
            : [[m.model, provider.model], [m.address, settings.base_url], ...figures, [m.usedBy, users.join(", ")]]
        }
      />
      {result && <TestReport result={result} />}
      <ErrorNotice error={testing.error} />
      <ErrorNotice error={choosing.error} />
      <div class="card-actions">
        {bot && !isActive && (
          <button aria-busy={choosing.busy} onClick={() => choosing.run(() => providerApi.choose(bot.name, name))}>
            {m.use}
          </button>
        )}
        {bot && (isFallback || (!isActive && !isBuiltIn)) && (
          <button
            title={m.fallbackHint}
            aria-busy={choosing.busy}
            onClick={() => choosing.run(() => providerApi.choose(bot.name, isFallback ? null : name, true))}
          >
            {isFallback ? m.dropFallback : m.makeFallback}
          </button>
        )}
        {!isBuiltIn && (
          <>
            {bot && (
              <button
                title={m.testHint(bot.name)}
                aria-busy={testing.busy}
                onClick={() => testing.run(() => test(bot.name))}
              >
                {testing.busy ? m.testing : m.test}
              </button>
            )}
            {testing.busy && <button onClick={probe.cancel}>{common.cancel}</button>}
            <button onClick={edit}>{common.edit}</button>
            <ConfirmButton
              title={m.removeTitle(name)}
              confirm={common.remove}
              onConfirm={() => providerApi.remove(name)}
            >
              <p>{m.removeHint}</p>
            </ConfirmButton>
          </>
        )}
      </div>
    </article>
  );
}
