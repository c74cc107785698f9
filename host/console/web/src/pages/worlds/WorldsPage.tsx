import { useState } from "preact/hooks";
import type { PageProps } from "../../app/pages";
import { useMessages } from "../../i18n";
import { Notice } from "../../ui/Notice";
import { PageHeader } from "../../ui/PageHeader";
import { Section } from "../../ui/Section";
import { Empty } from "../../ui/states";
import { AvailablePlugins } from "./AvailablePlugins";
import { UnmountDialog } from "./UnmountDialog";
import { WorldCard } from "./WorldCard";
import { useWorldsText } from "./strings";
import "./worlds.css";

export function WorldsPage({ host, bot }: PageProps) {
  const m = useWorldsText();
  const common = useMessages().common;
  // Both outlive the World's card, which goes as soon as the host drops the World.
  const [unmounting, setUnmounting] = useState<string>();
  const [failure, setFailure] = useState<{ world: string; text: string }>();

  return (
    <>
      <PageHeader title={m.title} detail={bot.name} />
      {failure && (
        <Notice
          tone="warn"
          title={m.unmountFailure(failure.world)}
          action={<button onClick={() => setFailure(undefined)}>{common.dismiss}</button>}
        >
          {failure.text}
        </Notice>
      )}
      <div class="page-scroll">
        <div class="worlds">
          <Section title={m.mounted}>
            {bot.worlds.length === 0 && <Empty title={m.noneMounted} hint={m.noneMountedHint} />}
            {bot.worlds.map((world) => (
              <WorldCard key={world.id} bot={bot.name} world={world} onUnmount={() => setUnmounting(world.id)} />
            ))}
          </Section>
          <AvailablePlugins bot={bot} directory={host.pluginsDir} />
        </div>
      </div>
      {unmounting && (
        <UnmountDialog
          bot={bot.name}
          world={unmounting}
          onFailure={(text) => setFailure({ world: unmounting, text })}
          onClose={() => setUnmounting(undefined)}
        />
      )}
    </>
  );
}
