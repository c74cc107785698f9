import { useCallback, useState } from "preact/hooks";
import { useMessages } from "../../i18n";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { Dialog } from "../../ui/Dialog";
import { binder, CheckField, TextField } from "../../ui/inputs";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { botApi } from "./api";
import { changesOf, draftOf, keepsLess, KEPT, WAITS, type Draft } from "./settings";
import { useBotsText } from "./strings";

const DAY_SECONDS = 86_400;
const MOST_DAYS = 65_535;

export function SettingsDialog({ bot, onClose }: { bot: string; onClose: () => void }) {
  const m = useBotsText();
  const { common } = useMessages();
  const load = useCallback(async (signal: AbortSignal) => draftOf(await botApi.settings(bot, signal)), [bot]);
  const saved = useResource(load, { live: false });
  const [edited, setEdited] = useState<Draft>();
  const action = useAction();
  const draft = edited ?? saved.data;
  const deletes = saved.data && edited && keepsLess(saved.data, edited);

  async function save() {
    if (saved.data && edited) await botApi.change(bot, changesOf(saved.data, edited));
    toast(common.saved);
    onClose();
  }

  return (
    <Dialog
      title={m.settingsOf(bot)}
      confirm={deletes ? m.saveAndDelete : common.save}
      danger={deletes}
      disabled={!draft}
      action={action}
      onConfirm={save}
      onClose={onClose}
    >
      <Pending resource={saved} />
      {draft && <Fields draft={draft} onChange={setEdited} />}
      {deletes && <Notice tone="warn">{m.deletes}</Notice>}
    </Dialog>
  );
}

function Fields({ draft, onChange }: { draft: Draft; onChange: (draft: Draft) => void }) {
  const m = useBotsText();
  const field = binder(draft, onChange);
  return (
    <>
      <TextField
        label={m.timezone}
        hint={m.timezoneHint}
        required
        suggestions={Intl.supportedValuesOf("timeZone")}
        {...field("timezone")}
      />
      <CheckField
        label={m.keepThinking}
        checked={draft.keepPastThinking}
        onChange={field("keepPastThinking").onChange}
      />
      <Section title={m.batching} level={3}>
        <div class="fields pairs">
          {WAITS.map((wait) => (
            <TextField
              key={wait}
              label={m.fields[wait]}
              hint={m.hints[wait]}
              type="number"
              required
              min={0}
              max={DAY_SECONDS}
              step={0.001}
              {...field(wait)}
            />
          ))}
          <TextField
            label={m.fields.maxSize}
            hint={m.hints.maxSize}
            type="number"
            required
            min={1}
            {...field("maxSize")}
          />
        </div>
      </Section>
      <Section title={m.retention} level={3}>
        <div class="fields figures">
          {KEPT.map((kind) => (
            <TextField
              key={kind}
              label={m.fields[kind]}
              type="number"
              min={1}
              max={MOST_DAYS}
              placeholder={m.forEver}
              {...field(kind)}
            />
          ))}
        </div>
        <small>{m.retentionHint}</small>
      </Section>
    </>
  );
}
