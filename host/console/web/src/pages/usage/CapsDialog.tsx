import { useCallback, useState } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import type { Schemas } from "../../api/types";
import { useMessages } from "../../i18n";
import { money, number } from "../../lib/format";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { Dialog } from "../../ui/Dialog";
import { CheckField, TextField } from "../../ui/inputs";
import { Notice } from "../../ui/Notice";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { Cures } from "../../ui/Troubles";
import { botApi } from "../bots/api";
import { providerApi } from "../providers/api";
import { isPricedIn } from "../providers/figures";
import { useUsageText } from "./strings";

/** The caps' keys in the status, and in the settings. */
export const CAPS = {
  daily_cost: "dailyCost",
  monthly_cost: "monthlyCost",
  daily_tokens: "dailyTokens",
  monthly_tokens: "monthlyTokens",
} as const;

type Budget = Schemas["Budget"];

interface Props {
  bot: string;
  /** The names of those whose calls will fall under the caps. */
  providers: (string | null | undefined)[];
  onClose: () => void;
}

export function CapsDialog({ bot, providers, onClose }: Props) {
  const m = useUsageText();
  const common = useMessages().common;
  const action = useAction();
  const settings = useResource(
    useCallback((signal: AbortSignal) => botApi.settings(bot, signal), [bot]),
    { live: false },
  );
  const [edits, setEdits] = useState<Partial<Record<keyof Budget, string>>>({});
  const text = (name: keyof Budget) => edits[name] ?? String(settings.data?.budget[name] ?? "");
  const bind = (name: keyof Budget) => ({
    value: text(name),
    onChange: (value: string) => setEdits({ ...edits, [name]: value }),
  });
  const [wantsDefault, setWantsDefault] = useState<boolean>();
  const defaultCap = wantsDefault ?? settings.data?.budget.defaultCap ?? true;
  const hasDaily = Boolean(text("dailyCost") || text("dailyTokens"));
  const catalogue = useResource(providerApi.list);
  const currency = text("currency").trim();
  const capped = text("dailyCost") || text("monthlyCost") ? (catalogue.data?.providers ?? []) : [];
  const unpriced = capped.filter(({ name, figures }) => providers.includes(name) && !isPricedIn(currency, figures));

  async function save() {
    const caps = Object.values(CAPS).map((name) => [name, text(name) ? Number(text(name)) : null] as const);
    const budget = { ...Object.fromEntries(caps), currency, defaultCap };
    await botApi.change(bot, { budget, revision: settings.data?.revision });
    toast(common.saved);
    onClose();
  }

  return (
    <Dialog
      title={m.caps}
      confirm={common.save}
      disabled={!settings.data}
      action={action}
      onConfirm={save}
      onClose={onClose}
    >
      <p>{m.capsHint}</p>
      <Pending resource={settings} />
      {settings.data && (
        <div class="stack tight">
          <CheckField label={m.defaultCap} checked={defaultCap} onChange={setWantsDefault} />
          <small>
            {m.defaultCapHint(money(LIMITS.defaults.dailyCap.usd, "USD"), number(LIMITS.defaults.dailyCap.tokens))}
          </small>
        </div>
      )}
      {settings.data && (
        <div class="fields cap-fields">
          {Object.values(CAPS).map((name) => (
            <TextField
              key={name}
              label={m.capNames[name]}
              type="number"
              min={0}
              max={name.endsWith("Cost") ? LIMITS.capCost : LIMITS.capTokens}
              step={name.endsWith("Cost") ? "any" : 1}
              placeholder={defaultCap && !hasDaily && name.startsWith("daily") ? m.byDefault : m.noCap}
              {...bind(name)}
            />
          ))}
          <TextField
            label={m.currency}
            hint={m.currencyHint}
            required
            maxLength={LIMITS.currencyBytes}
            {...bind("currency")}
          />
        </div>
      )}
      {unpriced.map(({ name, model }) => (
        <Notice key={name} tone="warn">
          {m.wouldHold(model, currency)} <Cures bot={bot} cure="provider" />
        </Notice>
      ))}
    </Dialog>
  );
}
