import { useCallback, useMemo, useState } from "preact/hooks";
import { ApiError } from "../../api/http";
import type { BotStatus, JsonObject, Plugin, World } from "../../api/types";
import { navigate } from "../../app/route";
import { useFormAction } from "../../forms/labels";
import { SchemaForm } from "../../forms/SchemaForm";
import { blankObject, hasFields, shapeOf } from "../../forms/shape";
import { PluginWords, useWords } from "../../i18n/words";
import { freeName } from "../../lib/names";
import { useResource } from "../../lib/useResource";
import { Dialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { PERSONA, pluginApi, worldApi } from "./api";
import { GrantList } from "./GrantList";
import { GuestAccess, type Guests } from "./GuestAccess";
import { isAnyKept, useKept } from "./Kept";
import { KeptReview } from "./KeptReview";
import { filledSecrets, IdField, PrefixField, SecretFields } from "./MountFields";
import { MountPreview } from "./MountPreview";
import { worldHref } from "./status";
import { useMountText } from "./strings";

export type Mountable = Plugin & { id: string };

export function isMountable(plugin: Plugin): plugin is Mountable {
  return Boolean(plugin.id) && !plugin.error;
}

interface Common {
  bot: BotStatus;
  /** A mount of this plugin that is to be approved and started again. */
  existing?: World;
  /** The Persona that this one would take the place of. */
  replaces?: World;
  onClose: () => void;
}

/** Mounts a World or swaps in a Persona. What the operator approves does not change under them with the file. */
export function MountDialog({ chosen, plugins, ...common }: Common & { chosen: Mountable; plugins: Plugin[] }) {
  const [plugin, setPlugin] = useState(chosen);
  const newer = plugins
    .filter(isMountable)
    .find(
      ({ file, bundled, digest }) => file === plugin.file && bundled === plugin.bundled && digest !== plugin.digest,
    );
  return (
    <PluginWords plugin={plugin.id} digest={plugin.digest}>
      <Review {...common} key={plugin.digest} plugin={plugin} onReview={newer && (() => setPlugin(newer))} />
    </PluginWords>
  );
}

function Review({
  bot,
  plugin,
  existing,
  replaces,
  onReview,
  onClose,
}: Common & { plugin: Mountable; onReview?: () => void }) {
  const m = useMountText();
  const words = useWords();
  const taken = bot.worlds.map(({ id }) => id);
  const swapping = plugin.kind === "persona" && !existing;
  const fixedId = swapping ? PERSONA : existing?.id;
  const preview = useResource(
    useCallback((signal: AbortSignal) => pluginApi.preview(plugin.id, signal), [plugin.id]),
    { live: false },
  );
  const shape = useMemo(() => shapeOf(plugin.settingsSchema), [plugin]);
  const action = useFormAction(shape);
  const [id, setId] = useState(fixedId ?? freeName(plugin.id, taken, "-"));
  const [prefix, setPrefix] = useState("");
  const [guests, setGuests] = useState<Guests>(existing?.guests ?? null);
  const isWorld = plugin.kind !== "persona";
  const [secrets, setSecrets] = useState<ReadonlyMap<string, string>>(new Map());
  // As it was when the review began.
  const [revision] = useState((existing ?? replaces)?.revision ?? (swapping ? undefined : "none"));
  const kept = useKept(bot.name, id, plugin.id);
  const keptConfig = Object.keys(kept.data?.config ?? {}).length > 0 ? kept.data?.config : undefined;
  const [edited, setEdited] = useState(existing?.config as JsonObject | undefined);
  const blank = useMemo(() => blankObject(shape), [shape]);
  const config = edited ?? (keptConfig as JsonObject | undefined) ?? blank;
  const [grants, setGrants] = useState(plugin.grants);
  const approve = grants.length > 0;

  // A plugin may be unable to describe itself without its settings. Approval is then tied to the listed file.
  const digest = preview.error ? plugin.digest : preview.data?.digest;
  // The grants come from the list and the digest from the preview, so both must be of the same bytes.
  const stale = Boolean(onReview ?? (digest && plugin.digest && digest !== plugin.digest));

  async function mount() {
    // The request would replace the World that has this id.
    if (!fixedId && taken.includes(id)) throw new Error(m.idTaken(id));
    const toolPrefix = prefix.trim() || undefined;
    const request = {
      plugin: plugin.id,
      config,
      secrets: filledSecrets(secrets),
      toolPrefix,
      guests: isWorld ? guests : undefined,
      approve,
      digest,
      revision,
    };
    try {
      await worldApi(bot.name, id).mount(request);
    } catch (error) {
      if (error instanceof ApiError && error.grants.length > 0) setGrants(error.grants);
      throw error;
    }
    onClose();
    if (swapping) navigate(worldHref(bot.name, PERSONA));
  }

  function change(next: JsonObject) {
    action.reset();
    setEdited(next);
  }

  async function forget() {
    await worldApi(bot.name, id).forget(plugin.id);
    kept.retry();
  }

  const review = onReview && (
    <button type="button" onClick={onReview}>
      {m.review}
    </button>
  );
  return (
    <Dialog
      title={swapping ? m.swapTitle(plugin.id) : m.title(plugin.id)}
      confirm={swapping ? m.approveSwap : approve ? m.approve : m.mount}
      disabled={!digest || stale || (kept.data === undefined && !kept.error)}
      action={action}
      onConfirm={mount}
      onClose={onClose}
    >
      {stale && (
        <Notice tone="warn" action={review}>
          {m.changed}
        </Notice>
      )}
      {plugin.description && <p>{words.label(plugin.description)}</p>}
      {swapping && <Notice tone="warn">{m.swapHint(bot.persona)}</Notice>}
      <Section level={3} title={m.grants}>
        {approve ? (
          <div class="requested">
            <GrantList grants={grants} />
          </div>
        ) : (
          <p class="muted">{m.noGrants}</p>
        )}
      </Section>
      {kept.error && <Pending resource={kept} />}
      {kept.data && isAnyKept(kept.data) && (
        <KeptReview key={id} kept={kept.data} onForget={existing || taken.includes(id) ? undefined : forget} />
      )}
      <MountPreview preview={preview} kept={kept.data} />
      {!fixedId && (
        <div class="fields">
          <IdField value={id} onChange={setId} />
          <PrefixField value={prefix} onChange={setPrefix} />
        </div>
      )}
      {isWorld && <GuestAccess value={guests} keepsRooms={plugin.keepsRooms} grants={grants} onChange={setGuests} />}
      {plugin.secrets.length > 0 && (
        <Section level={3} title={m.secrets}>
          <SecretFields declared={plugin.secrets} set={kept.data?.secrets} values={secrets} onChange={setSecrets} />
        </Section>
      )}
      {hasFields(shape) && (
        <Section level={3} title={m.settings}>
          <SchemaForm key={Boolean(keptConfig)} shape={shape} value={config} onChange={change} />
        </Section>
      )}
    </Dialog>
  );
}
