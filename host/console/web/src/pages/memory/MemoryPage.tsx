import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { PageProps } from "../../app/page-props";
import { useDrafts } from "../../forms/useEdit";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { Hint } from "../../ui/Hint";
import { Icon } from "../../ui/Icon";
import { PageHeader } from "../../ui/PageHeader";
import { Empty, Pending } from "../../ui/states";
import { Tabs } from "../../ui/Tabs";
import { useMemory } from "./api";
import { FileList } from "./FileList";
import { FileView } from "./FileView";
import { History } from "./History";
import { NewFile } from "./NewFile";
import { useMemoryText } from "./strings";
import "./memory.css";

interface Props extends Pick<PageProps, "bot" | "rest" | "query"> {
  /** What heads a guest's Memory. Its tabs lead to the files and to their history. */
  guest?: { title: string; detail: string; tabs: ComponentChildren };
}

/** The Memory of the conversation around it. */
export function MemoryPage({ bot: { name: bot }, rest, query, guest }: Props) {
  const m = useMemoryText();
  const { pages } = useMessages();
  const memory = useMemory(bot);
  const [creating, setCreating] = useState(false);
  const file = query.get("path") ?? undefined;
  const part = rest[0] === "history" ? "history" : "files";
  const tabs = [
    { id: "files", title: m.files, href: memory.href() },
    { id: "history", title: m.history, href: memory.href(["history"]) },
  ];
  return (
    <>
      <PageHeader title={guest?.title ?? pages.memory} detail={guest?.detail ?? bot}>
        <button onClick={() => setCreating(true)}>
          <Icon name="plus" /> {m.newFile}
        </button>
      </PageHeader>
      {guest?.tabs ?? <Tabs label={m.parts} current={part} tabs={tabs} />}
      <div class="page-scroll stack">
        {part === "files" && !file && (
          <p class="muted">
            <Hint text={guest ? m.guestsOwn : m.whatGuestsRead} />
          </p>
        )}
        {part === "history" ? <History key={file} bot={bot} file={file} /> : <Files bot={bot} chosen={file} />}
      </div>
      {creating && <NewFile bot={bot} onClose={() => setCreating(false)} />}
    </>
  );
}

function Files({ bot, chosen }: { bot: string; chosen?: string }) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  const files = useResource(memory.files);
  const drafts = useDrafts();
  if (!files.data) return <Pending resource={files} />;
  // A draft stays within reach when its file is deleted elsewhere.
  const stored = new Set(files.data.map(({ path }) => path));
  const prefix = memory.draftKey("");
  const drafted = [...drafts.keys()].flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  const listed = [
    ...files.data,
    ...drafted.flatMap((path) => (stored.has(path) ? [] : { path, size: 0, readOnly: false })),
  ];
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
