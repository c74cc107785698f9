import { useEffect, useRef, useState } from "preact/hooks";
import type { BotStatus, Plugin, World } from "../../api/types";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { store, useStore } from "../../lib/store";
import { Badge } from "../../ui/Badge";
import { ConfirmButton } from "../../ui/Confirm";
import { Notice } from "../../ui/Notice";
import { Empty } from "../../ui/states";
import { pluginApi } from "./api";
import { isMountable, MountDialog, type Mountable } from "./MountDialog";
import { worldHref } from "./status";
import { useMountText, usePluginText } from "./strings";
import { useUpgradeText } from "./upgrade-strings";
import { Obstacle } from "./WaitingUpdate";

/** The digest of an upload, until its card has been brought into view. */
export const justAdded = store<string | undefined>(undefined);

export function PluginList({ bot, plugins, persona }: { bot: BotStatus; plugins: Plugin[]; persona?: World }) {
  const m = usePluginText();
  const [chosen, setChosen] = useState<Mountable>();
  return (
    <>
      {plugins.length === 0 && <Empty title={m.none} />}
      {plugins
        .toSorted((one, other) => Number(one.bundled) - Number(other.bundled))
        .map((plugin) => (
          <PluginCard key={`${String(plugin.bundled)} ${plugin.file}`} bot={bot} plugin={plugin} onMount={setChosen} />
        ))}
      {chosen && (
        <MountDialog
          bot={bot}
          chosen={chosen}
          plugins={plugins}
          replaces={persona}
          onClose={() => setChosen(undefined)}
        />
      )}
    </>
  );
}

function PluginCard({
  bot,
  plugin,
  onMount,
}: {
  bot: BotStatus;
  plugin: Plugin;
  onMount: (plugin: Mountable) => void;
}) {
  const m = usePluginText();
  const mount = useMountText();
  const { common, pages } = useMessages();
  const { file, bundled, mounts } = plugin;
  const name = isMountable(plugin) ? plugin.id : file;
  const words = useWords({ plugin: plugin.id, digest: plugin.digest });
  const about = plugin.error ? words.message(plugin.error) : words.label(plugin.description ?? "");
  const isPersona = plugin.kind === "persona";
  const inUse = isPersona ? bot.persona === name : bot.worlds.some((world) => world.plugin === name);
  const verb = isPersona ? mount.swap : inUse ? mount.again : mount.mount;
  const upgrades = useUpgradeText();
  const own = isPersona ? [plugin.id] : bot.worlds.filter((world) => world.plugin === name);
  const serves = own.length > plugin.heldBack.filter((held) => held.bot === bot.name).length;
  const card = useRef<HTMLElement>(null);
  const isNew = useStore(justAdded) === plugin.digest;
  useEffect(() => {
    if (!isNew) return;
    card.current?.scrollIntoView({ block: "nearest" });
    justAdded.set(undefined);
  }, [isNew]);
  return (
    <article class="card stack tight" aria-label={name} ref={card}>
      <div class="card-head">
        <div class="row wrap grow">
          <h3>{name}</h3>
          <small>
            {words.label(name) !== name && words.label(name)} {plugin.version}
          </small>
          {isPersona && <Badge tone="info">{pages.persona}</Badge>}
          {bundled && <Badge>{m.bundled}</Badge>}
          {plugin.error ? (
            <Badge tone="bad">{m.unloadable}</Badge>
          ) : (
            inUse && <Badge tone={serves ? "good" : "warn"}>{serves ? m.inUse : m.notServing}</Badge>
          )}
        </div>
        {!bundled && mounts.length === 0 && (
          <ConfirmButton
            label={m.removeFile(file)}
            title={m.removeTitle(file)}
            confirm={common.remove}
            onConfirm={() => pluginApi.remove(file)}
          >
            <p>{m.removeHint}</p>
          </ConfirmButton>
        )}
        {isMountable(plugin) && !(isPersona && inUse) && (
          <button aria-label={`${verb} ${name}`} onClick={() => onMount(plugin)}>
            {verb}
          </button>
        )}
      </div>
      {about && <p class="muted plain">{about}</p>}
      {plugin.heldBack.map(({ bot, world, serving, update }) => (
        <Notice
          key={`${bot}/${world}`}
          tone={update?.obstacle === "declined" ? "info" : "warn"}
          title={upgrades.stillRuns(`${bot}/${world}`, serving)}
        >
          <p>{update ? <Obstacle update={update} /> : upgrades.underWay}</p>
          <a href={worldHref(bot, world)}>{m.toMount}</a>
        </Notice>
      ))}
      {!bundled && name !== file && (
        <small>
          {[file, plugin.source, mounts.length > 0 && m.usedBy(mounts.join(", "))].filter(Boolean).join(" · ")}
        </small>
      )}
    </article>
  );
}
