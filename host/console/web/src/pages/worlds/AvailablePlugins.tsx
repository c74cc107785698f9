import { useState } from "preact/hooks";
import { api } from "../../api";
import type { BotStatus, Plugin } from "../../api/types";
import { useResource } from "../../lib/useResource";
import { Badge } from "../../ui/Badge";
import { Hint } from "../../ui/Hint";
import { Section } from "../../ui/Section";
import { Empty, Pending } from "../../ui/states";
import { MountDialog, type Mountable } from "./MountDialog";
import { useMountText, useWorldsText } from "./strings";

function isMountable(plugin: Plugin): plugin is Mountable {
  return Boolean(plugin.id) && !plugin.error;
}

export function AvailablePlugins({ bot, directory }: { bot: BotStatus; directory: string }) {
  const m = useWorldsText();
  const list = useResource(api.plugins);
  // The plugin as it was when chosen: what the operator approves must not change under them.
  const [chosen, setChosen] = useState<Mountable>();
  const plugins = list.data?.plugins.filter(({ kind, error }) => kind === "world" || error) ?? [];
  const newer = plugins
    .filter(isMountable)
    .find(
      ({ file, bundled, digest }) => file === chosen?.file && bundled === chosen.bundled && digest !== chosen.digest,
    );

  return (
    <Section title={m.available}>
      <Pending resource={list} />
      {list.data && plugins.length === 0 && <Empty title={m.noneAvailable} />}
      {plugins.map((plugin) => (
        <PluginCard
          key={`${String(plugin.bundled)} ${plugin.file}`}
          plugin={plugin}
          mounted={bot.worlds.some((world) => world.plugin === plugin.id)}
          onMount={setChosen}
        />
      ))}
      <p class="drop-hint">
        <Hint text={m.dropHint} /> <code class="copyable">{directory}</code>
      </p>
      {chosen && (
        <MountDialog
          key={chosen.digest}
          bot={bot}
          plugin={chosen}
          onReview={newer && (() => setChosen(newer))}
          onClose={() => setChosen(undefined)}
        />
      )}
    </Section>
  );
}

function PluginCard({
  plugin,
  mounted,
  onMount,
}: {
  plugin: Plugin;
  mounted: boolean;
  onMount: (plugin: Mountable) => void;
}) {
  const m = useWorldsText();
  const mount = useMountText();
  const name = isMountable(plugin) ? plugin.id : plugin.file;
  return (
    <article class="card row top" aria-label={name}>
      <div class="grow">
        <div class="row wrap">
          <h3>{name}</h3>
          <small>{plugin.version}</small>
          {plugin.bundled && <Badge>{m.bundled}</Badge>}
          {plugin.error ? <Badge tone="bad">{m.unloadable}</Badge> : mounted && <Badge tone="good">{m.inUse}</Badge>}
        </div>
        <p class="muted plain">{plugin.error ?? plugin.description}</p>
        {!plugin.bundled && name !== plugin.file && <small class="mono">{plugin.file}</small>}
      </div>
      {isMountable(plugin) && (
        <button aria-label={mount.title(name)} onClick={() => onMount(plugin)}>
          {mount.mount}
        </button>
      )}
    </article>
  );
}
