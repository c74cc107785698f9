import { useCallback } from "preact/hooks";
import type { PageProps } from "../../app/page-props";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { PageHeader } from "../../ui/PageHeader";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import type { MountProps } from "../world/mount";
import { MountPage } from "../world/MountPage";
import { PERSONA, worldApi } from "../worlds/api";
import { PluginList } from "../worlds/PluginList";
import { UploadZone, useUpload } from "../worlds/Upload";
import { usePersonaText } from "./strings";
import { Timers } from "./Timers";

export function PersonaPage({ host, bot, rest, query }: PageProps) {
  const m = usePersonaText();
  const title = useMessages().pages.persona;
  const persona = useResource(
    useCallback((signal: AbortSignal) => worldApi(bot.name, PERSONA).get(signal), [bot.name]),
  );
  if (!persona.data) {
    return (
      <>
        <PageHeader title={title} detail={bot.persona} />
        <Pending resource={persona} />
      </>
    );
  }
  return (
    <MountPage
      key={persona.data.plugin}
      {...{ title, bot, rest, query }}
      world={persona.data}
      moreParts={(props) => [
        { path: ["timers"], title: m.timers, content: <Timers bot={bot.name} /> },
        { path: ["swap"], title: m.swap, content: <Swap {...props} directory={host.pluginsDir} /> },
      ]}
    />
  );
}

function Swap({ bot, world, plugins, directory }: MountProps & { directory: string }) {
  const m = usePersonaText();
  const upload = useUpload();
  const all = plugins.data?.plugins;
  return (
    <div class="narrow">
      <Section title={m.personas}>
        <p class="muted">{m.swapHint}</p>
        <Pending resource={plugins} />
        {all && <PluginList bot={bot} persona={world} plugins={all.filter(({ kind }) => kind === "persona")} />}
        <UploadZone upload={upload} directory={directory} plugins={all ?? []} />
      </Section>
    </div>
  );
}
