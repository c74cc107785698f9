import { useCallback, useState } from "preact/hooks";
import { api } from "../../api";
import { ApiError } from "../../api/http";
import type { BotStatus, Plugin } from "../../api/types";
import { fieldsOf, valuesOf, type Drafts } from "../../forms/schema";
import { SchemaFields } from "../../forms/SchemaFields";
import { useAction } from "../../lib/useAction";
import { useResource } from "../../lib/useResource";
import { Dialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { GrantList } from "./GrantList";
import { freeId, NameFields, SecretFields } from "./MountFields";
import { MountPreview } from "./MountPreview";
import { useMountText } from "./strings";

export type Mountable = Plugin & { id: string };

interface Props {
  bot: BotStatus;
  plugin: Mountable;
  /** Given once the file on disk is newer than `plugin`. */
  onReview?: () => void;
  onClose: () => void;
}

export function MountDialog({ bot, plugin, onReview, onClose }: Props) {
  const m = useMountText();
  const taken = bot.worlds.map(({ id }) => id);
  const preview = useResource(
    useCallback((signal: AbortSignal) => api.preview(plugin.id, signal), [plugin.id]),
    { live: false },
  );
  const action = useAction();
  const [names, setNames] = useState({ id: freeId(plugin.id, taken), prefix: "" });
  const [secrets, setSecrets] = useState<ReadonlyMap<string, string>>(new Map());
  const [drafts, setDrafts] = useState<Drafts>(new Map());
  const [grants, setGrants] = useState(plugin.grants);
  const fields = fieldsOf(plugin.settingsSchema);

  // A plugin may be unable to describe itself without its settings. Approval is then tied to the listed file.
  const digest = preview.error ? plugin.digest : preview.data?.digest;
  // The grants come from the list and the digest from the preview, so both must be of the same bytes.
  const stale = Boolean(onReview ?? (digest && plugin.digest && digest !== plugin.digest));

  async function mount() {
    // The request would replace the World that has this id.
    if (taken.includes(names.id)) throw new Error(m.idTaken(names.id));
    try {
      await api.mount(bot.name, names.id, {
        plugin: plugin.id,
        config: valuesOf(fields, drafts),
        secrets: Object.fromEntries([...secrets].filter(([, value]) => value)),
        toolPrefix: names.prefix.trim() || undefined,
        approve: grants.length > 0,
        digest,
      });
    } catch (error) {
      if (error instanceof ApiError && error.grants.length > 0) setGrants(error.grants);
      throw error;
    }
    onClose();
  }

  return (
    <Dialog
      title={m.title(plugin.id)}
      confirm={grants.length > 0 ? m.approve : m.mount}
      disabled={!digest || stale}
      action={action}
      onConfirm={mount}
      onClose={onClose}
    >
      {stale && (
        <Notice
          tone="warn"
          action={
            onReview && (
              <button type="button" onClick={onReview}>
                {m.review}
              </button>
            )
          }
        >
          {m.changed}
        </Notice>
      )}
      {plugin.description && <p>{plugin.description}</p>}
      <Section level={3} title={m.grants}>
        {grants.length > 0 ? (
          <div class="requested">
            <GrantList grants={grants} />
          </div>
        ) : (
          <p class="muted">{m.noGrants}</p>
        )}
      </Section>
      <MountPreview preview={preview} />
      <NameFields names={names} onChange={setNames} />
      {plugin.secrets.length > 0 && <SecretFields declared={plugin.secrets} values={secrets} onChange={setSecrets} />}
      {fields.length > 0 && (
        <Section level={3} title={m.settings}>
          <SchemaFields fields={fields} drafts={drafts} onChange={setDrafts} />
        </Section>
      )}
    </Dialog>
  );
}
