import { useCallback, useState } from "preact/hooks";
import type { PageProps } from "../../app/page-props";
import { href } from "../../app/route";
import { useDrafts } from "../../forms/useEdit";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { Icon } from "../../ui/Icon";
import { PageHeader } from "../../ui/PageHeader";
import { Empty, Pending } from "../../ui/states";
import { Tabs } from "../../ui/Tabs";
import { draftKey, memoryApi } from "./api";
import { FileList } from "./FileList";
import { FileView } from "./FileView";
import { History } from "./History";
import { NewFile } from "./NewFile";
import { useMemoryText } from "./strings";
import "./memory.css";

export function MemoryPage({ bot: { name: bot }, rest, query }: PageProps) {
  const m = useMemoryText();
  const [creating, setCreating] = useState(false);
  const file = query.get("path") ?? undefined;
  const part = rest[0] === "history" ? "history" : "files";
  const tabs = [
    { id: "files", title: m.files, href: href(bot, "memory") },
    { id: "history", title: m.history, href: href(bot, "memory", ["history"]) },
  ];
  return (
    <>
      <PageHeader title={useMessages().pages.memory} detail={bot}>
        <button onClick={() => setCreating(true)}>
          <Icon name="plus" /> {m.newFile}
        </button>
      </PageHeader>
      <Tabs label={m.parts} current={part} tabs={tabs} />
      <div class="page-scroll stack">
        {part === "history" ? <History key={file} bot={bot} file={file} /> : <Files bot={bot} chosen={file} />}
      </div>
      {creating && <NewFile bot={bot} onClose={() => setCreating(false)} />}
    </>
  );
}

function Files({ bot, chosen }: { bot: string; chosen?: string }) {
  const m = useMemoryText();
  const files = useResource(useCallback((signal: AbortSignal) => memoryApi(bot).files(signal), [bot]));
  const drafts = useDrafts();
  if (!files.data) return <Pending resource={files} />;
  // A draft stays within reach when its file is deleted elsewhere.
  const stored = new Set(files.data.map(({ path }) => path));
  const prefix = draftKey(bot, "");
  const drafted = [...drafts.keys()].flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  const listed = [...files.data, ...drafted.flatMap((path) => (stored.has(path) ? [] : { path, size: 0 }))];
  if (listed.length === 0 && !chosen) return <Empty title={m.empty} hint={m.emptyHint} />;
  return (
    <>
      <Pending resource={files} />
      <div class={chosen ? "memory chosen" : "memory"}>
        <FileList bot={bot} files={listed} chosen={chosen} />
        {chosen ? (
          <FileView key={chosen} bot={bot} path={chosen} listed={files.data.find(({ path }) => path === chosen)} />
        ) : (
          <Empty title={m.choose} hint={m.chooseHint} />
        )}
      </div>
    </>
  );
}
