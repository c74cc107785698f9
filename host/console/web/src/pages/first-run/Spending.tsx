import { useCallback, useState } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import type { Schemas } from "../../api/types";
import { money, number } from "../../lib/format";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { Facts } from "../../ui/Facts";
import { Pending } from "../../ui/states";
import { botApi } from "../bots/api";
import { isPricedIn, useFigureFacts, type Figures } from "../providers/figures";
import { CAPS, CapsDialog } from "../usage/CapsDialog";
import { useUsageText } from "../usage/strings";
import { useFirstRunText } from "./strings";

/** What the model costs, and the caps that the bot will have on it. */
export function Spending({ bot, provider, figures }: { bot: string; provider: string; figures: Figures }) {
  const m = useFirstRunText();
  const { colon } = useMessages().common;
  const usage = useUsageText();
  const facts = useFigureFacts(figures);
  const settings = useResource(useCallback((signal: AbortSignal) => botApi.settings(bot, signal), [bot]));
  const [editing, setEditing] = useState(false);
  const budget = settings.data?.budget;
  const caps = budget && capsOn(figures, budget).map(([name, limit]) => `${usage.capNames[name]}${colon}${limit}`);

  return (
    <div class="stack tight" role="group" aria-label={m.spending}>
      <Facts items={[...facts, [usage.caps, caps && (caps.join(" · ") || usage.noCap)]]} />
      <Pending resource={settings} />
      <div class="row wrap">
        <button onClick={() => setEditing(true)}>{usage.editCaps}</button>
        <small>{m.capHint}</small>
      </div>
      {editing && <CapsDialog bot={bot} providers={[provider]} onClose={() => setEditing(false)} />}
    </div>
  );
}

function capsOn(figures: Figures, budget: Schemas["Budget"]) {
  const isDefault = figures.billed && budget.defaultCap && (budget.dailyCost ?? budget.dailyTokens ?? null) === null;
  const { usd, tokens } = LIMITS.defaults.dailyCap;
  const byDefault = isPricedIn("USD", figures) ? { dailyCost: usd } : { dailyTokens: tokens };
  const limits = { ...budget, ...(isDefault ? byDefault : {}) };
  return Object.values(CAPS).flatMap((name) => {
    const limit = limits[name];
    if (typeof limit !== "number") return [];
    const currency = isDefault && name === "dailyCost" ? "USD" : (budget.currency ?? LIMITS.defaults.currency);
    return [[name, name.endsWith("Cost") ? money(limit, currency) : number(limit)] as const];
  });
}
