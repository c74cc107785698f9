import { useCallback, useState } from "preact/hooks";
import { json, path, send } from "../../api/http";
import type { BotStatus, Schemas } from "../../api/types";
import { useMessages } from "../../i18n";
import { money, number, percent } from "../../lib/format";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { Dialog } from "../../ui/Dialog";
import { TextField } from "../../ui/inputs";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { useUsageText } from "./strings";

/** Their keys in the status, and in the settings. */
const CAPS = {
  daily_cost: "dailyCost",
  monthly_cost: "monthlyCost",
  daily_tokens: "dailyTokens",
  monthly_tokens: "monthlyTokens",
} as const;
const NEARLY_USED = 0.8;
const HIGHEST_CAP = 1e15;

type Budget = Schemas["Budget"];

export function Caps({ bot }: { bot: BotStatus }) {
  const m = useUsageText();
  const [editing, setEditing] = useState(false);
  return (
    <section class="card stack tight" aria-label={m.caps}>
      <div class="row caps-head">
        <h2>{m.caps}</h2>
        <span class="grow muted">{bot.caps.length === 0 && m.noCaps}</span>
        <button onClick={() => setEditing(true)}>{m.editCaps}</button>
      </div>
      {bot.caps.length > 0 && (
        <div class="caps">
          {bot.caps.map((cap) => (
            <Cap key={cap.key} cap={cap} />
          ))}
        </div>
      )}
      {editing && <CapsDialog bot={bot.name} onClose={() => setEditing(false)} />}
    </section>
  );
}

function Cap({ cap: { key, unit, used, limit } }: { cap: Schemas["CapStatus"] }) {
  const m = useUsageText();
  const name = m.capNames[CAPS[key as keyof typeof CAPS]];
  const word = (amount: number) => (unit === "tokens" ? number(amount) : money(amount, unit));
  const share = limit > 0 ? used / limit : 1;
  const text = m.usedOf(word(used), word(limit));
  return (
    <div class={share >= 1 ? "bad" : share >= NEARLY_USED ? "warn" : "info"}>
      <p class="row">
        <span class="grow">{name}</span> <b>{percent(share)}</b>
      </p>
      <div
        class="gauge"
        role="meter"
        aria-label={name}
        aria-valuenow={Math.min(used, limit)}
        aria-valuemin={0}
        aria-valuemax={limit}
        aria-valuetext={text}
      >
        <div style={{ width: `${Math.min(share, 1) * 100}%` }} />
      </div>
      <small>{text}</small>
    </div>
  );
}

function CapsDialog({ bot, onClose }: { bot: string; onClose: () => void }) {
  const m = useUsageText();
  const common = useMessages().common;
  const action = useAction();
  const route = path`/bots/${bot}/settings`;
  const settings = useResource(
    useCallback((signal: AbortSignal) => json<Schemas["BotSettings"]>("GET", route, { signal }), [route]),
    { live: false },
  );
  const [edits, setEdits] = useState<Partial<Record<keyof Budget, string>>>({});
  const text = (name: keyof Budget) => edits[name] ?? String(settings.data?.budget?.[name] ?? "");
  const bind = (name: keyof Budget) => ({
    value: text(name),
    onChange: (value: string) => setEdits({ ...edits, [name]: value }),
  });

  async function save() {
    const caps = Object.values(CAPS).flatMap((name) => (text(name) ? [[name, Number(text(name))] as const] : []));
    await send("PUT", route, { body: { budget: { ...Object.fromEntries(caps), currency: text("currency").trim() } } });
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
        <div class="fields cap-fields">
          {Object.values(CAPS).map((name) => (
            <TextField
              key={name}
              label={m.capNames[name]}
              type="number"
              min={0}
              max={HIGHEST_CAP}
              step={name.endsWith("Cost") ? "any" : 1}
              placeholder={m.noCap}
              {...bind(name)}
            />
          ))}
          <TextField label={m.currency} hint={m.currencyHint} required maxLength={16} {...bind("currency")} />
        </div>
      )}
    </Dialog>
  );
}
