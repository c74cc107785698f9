import { useCallback, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import { LIMITS } from "../../api/limits";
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
import { changeOf, draftOf, editsOf, GUEST_FIGURES, keepsLess, KEPT, USUAL_DAYS, WAITS, type Draft } from "./settings";
import { useBotsText } from "./strings";

export function SettingsDialog({ bot, onClose }: { bot: string; onClose: () => void }) {
  const m = useBotsText();
  const { common } = useMessages();
  const load = useCallback((signal: AbortSignal) => botApi.settings(bot, signal), [bot]);
  const settings = useResource(load, { live: false });
  const [edits, setEdits] = useState<Partial<Draft>>({});
  const action = useAction();
  const saved = settings.data && draftOf(settings.data);
  const draft = saved && { ...saved, ...edits };
  const deletes = saved && draft && keepsLess(saved, draft);

  async function save() {
    try {
      await botApi.change(bot, { ...changeOf(edits), revision: settings.data?.revision });
    } catch (error) {
      const isStale = error instanceof ApiError && error.status === 409 && error.message.includes("has changed");
      if (isStale) settings.retry();
      throw isStale ? new Error(m.stale) : error;
    }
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
      <Pending resource={settings} />
      {draft && (
        <Fields
          draft={draft}
          systemZone={settings.data?.followsSystemZone ? settings.data.timezone : undefined}
          onChange={(next) => setEdits(editsOf(saved, next))}
        />
      )}
      {deletes && <Notice tone="warn">{m.deletes}</Notice>}
    </Dialog>
  );
}

interface FieldsProps {
  draft: Draft;
  /** Known only while the bot follows it. */
  systemZone?: string;
  onChange: (draft: Draft) => void;
}

function Fields({ draft, systemZone, onChange }: FieldsProps) {
  const m = useBotsText();
  const field = binder(draft, onChange);
  return (
    <>
      <TextField
        label={m.timezone}
        hint={m.timezoneHint}
        placeholder={systemZone}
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
              max={LIMITS.waitMs / 1000}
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
      <Section title={m.conversations} level={3}>
        <div class="fields pairs">
          {GUEST_FIGURES.map((key) => {
            const { min, max } = LIMITS.conversations[key];
            return (
              <TextField
                key={key}
                label={m.fields[key]}
                hint={m.hints[key]}
                type="number"
                required
                min={min}
                max={max}
                {...field(key)}
              />
            );
          })}
        </div>
        <CheckField label={m.botSleeps} checked={draft.botSleeps} onChange={field("botSleeps").onChange} />
      </Section>
      <Section title={m.retention} level={3}>
        <div class="fields pairs">
          {KEPT.map((kind) => (
            <TextField
              key={kind}
              label={m.fields[kind]}
              type="number"
              min={1}
              max={LIMITS.retentionDays}
              placeholder={String(USUAL_DAYS[kind] ?? m.forEver)}
              {...field(kind)}
            />
          ))}
        </div>
        <small>{m.retentionHint}</small>
      </Section>
    </>
  );
}
