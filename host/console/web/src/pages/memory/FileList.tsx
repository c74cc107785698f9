import { useState } from "preact/hooks";
import { useFormText } from "../../forms/strings";
import { useDrafts } from "../../forms/useEdit";
import { bytes } from "../../lib/format";
import { Badge } from "../../ui/Badge";
import { Search } from "../../ui/Toolbar";
import { useMemory, type MemoryFile } from "./api";
import { useMemoryText } from "./strings";

const PAGE = 300;

type Listed = Pick<MemoryFile, "path" | "size" | "readOnly">;

const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/") + 1);

export function FileList({ bot, files, chosen }: { bot: string; files: Listed[]; chosen?: string }) {
  const m = useMemoryText();
  const { unsaved } = useFormText();
  const memory = useMemory(bot);
  const drafts = useDrafts();
  const [search, setSearch] = useState("");
  const [shown, setShown] = useState(PAGE);
  const found = files
    .filter(({ path }) => path.toLowerCase().includes(search.toLowerCase()))
    .map((file) => ({ ...file, folder: folderOf(file.path) }))
    // The sort is stable, so each folder keeps the host's order.
    .sort((one, other) => Number(one.folder > other.folder) - Number(one.folder < other.folder));

  return (
    <nav class="file-list stack tight" aria-label={m.files}>
      <Search label={m.search} value={search} onChange={setSearch} />
      {found.length === 0 && <p class="muted">{m.noMatch}</p>}
      <ul class="bare">
        {found.slice(0, shown).map(({ path, folder, size, readOnly }, index) => (
          <li key={path}>
            {folder !== (found[index - 1]?.folder ?? "") && <p class="caption">{folder}</p>}
            <a href={memory.href([], { path })} title={path} aria-current={path === chosen || undefined}>
              <span class="grow">{path.slice(folder.length)}</span>
              {readOnly && <Badge>{m.readOnly}</Badge>}
              {drafts.has(memory.draftKey(path)) ? <Badge tone="warn">{unsaved}</Badge> : <small>{bytes(size)}</small>}
            </a>
          </li>
        ))}
      </ul>
      {found.length > shown && <button onClick={() => setShown(shown + PAGE)}>{m.more(found.length - shown)}</button>}
    </nav>
  );
}
