import { useState } from "preact/hooks";
import { api } from "../../api";
import type { PageProps } from "../../app/page-props";
import { takesFiles } from "../../forms/files";
import { useMessages } from "../../i18n";
import { usePolling } from "../../lib/usePolling";
import { useResource } from "../../lib/useResource";
import { PageHeader } from "../../ui/PageHeader";
import { Section } from "../../ui/Section";
import { Empty, Pending } from "../../ui/states";
import { PluginList } from "./PluginList";
import { StopReport } from "./StopReport";
import { useWorldsText } from "./strings";
import { UploadZone, useUpload } from "./Upload";
import { WorldCard } from "./WorldCard";
import "./worlds.css";

export function WorldsPage({ host, bot }: PageProps) {
  const m = useWorldsText();
  const list = useResource(api.plugins);
  const plugins = list.data?.plugins;
  const upload = useUpload();
  const [dragging, setDragging] = useState(false);
  usePolling();

  return (
    <>
      <PageHeader title={useMessages().pages.worlds} detail={bot.name} />
      <StopReport bot={bot.name} />
      <div
        class={dragging ? "page-scroll dragging" : "page-scroll"}
        {...takesFiles(upload.add)}
        onDropCapture={() => setDragging(false)}
        onDragEnter={(event) => setDragging(Boolean(event.dataTransfer?.types.includes("Files")))}
        onDragLeave={(event) => event.currentTarget.contains(event.relatedTarget as Node | null) || setDragging(false)}
      >
        <div class="worlds">
          <Section title={m.mounted}>
            {bot.worlds.length === 0 && <Empty title={m.noneMounted} hint={m.noneMountedHint} />}
            {bot.worlds.map((world) => (
              <WorldCard key={world.id} bot={bot.name} world={world} />
            ))}
          </Section>
          <Section title={m.available}>
            <UploadZone upload={upload} directory={host.pluginsDir} plugins={plugins ?? []} />
            <Pending resource={list} />
            {plugins && (
              <PluginList bot={bot} plugins={plugins.filter(({ kind, bundled }) => kind === "world" || !bundled)} />
            )}
          </Section>
        </div>
      </div>
    </>
  );
}
