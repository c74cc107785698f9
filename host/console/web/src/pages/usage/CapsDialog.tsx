import { useCallback, useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { useMessages } from "../../i18n";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { Dialog } from "../../ui/Dialog";
import { TextField } from "../../ui/inputs";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { botApi } from "../bots/api";
import { useUsageText } from "./strings";

/** The caps' keys in the status, and in the settings. */
export const CAPS = {
  daily_cost: "dailyCost",
  monthly_cost: "monthlyCost",
  daily_tokens: "dailyTokens",
  monthly_tokens: "monthlyTokens",
} as const;
const HIGHEST_CAP = 1e15;

type Budget = Schemas["Budget"];

export function CapsDialog({ bot, onClose }: { bot: string; onClose: () => void }) {
  const m = useUsageText();
  const common = useMessages().common;
  const action = useAction();
  const settings = useResource(
    useCallback((signal: AbortSignal) => botApi.settings(bot, signal), [bot]),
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
    await botApi.change(bot, { budget: { ...Object.fromEntries(caps), currency: text("currency").trim() } });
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
