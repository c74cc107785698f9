import { useCallback, useState } from "preact/hooks";
import { useWords } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { ConfirmButton } from "../../ui/Confirm";
import { Pager } from "../../ui/Pager";
import { Empty, Pending } from "../../ui/states";
import { Time } from "../../ui/Time";
import { toast } from "../../ui/toast";
import { useMemory, type Version } from "./api";
import { Change } from "./Change";
import { Forget } from "./Forget";
import { useMemoryText } from "./strings";

const PAGE = 30;
const NAMED = 3;
const OPEN_AT_ONCE = 5;
const CHANGES = 100;

const shortId = (id: string) => id.slice(0, 8);

export function History({ bot, file }: { bot: string; file?: string }) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  // Where each page that was turned to begins.
  const [trail, setTrail] = useState<string[]>([]);
  const before = trail.at(-1);
  const history = useResource(
    useCallback(
      (signal: AbortSignal) => memory.history({ path: file, before, limit: PAGE + 1 }, signal),
      [memory, file, before],
    ),
  );
  const versions = history.data?.slice(0, PAGE) ?? [];
  const last = history.data?.[PAGE] && versions.at(-1);

  return (
    <div class="versions stack tight">
      {file && (
        <div class="card-head">
          <h2 class="grow">
            <a href={memory.href([], { path: file })}>{file}</a>
          </h2>
          <a href={memory.href(["history"])}>{m.allChanges}</a>
          {versions.length > 0 && <Forget bot={bot} path={file} />}
        </div>
      )}
      {!file && versions.length > 0 && (
        <div class="toolbar">
          <a class="button" href={memory.exportAddress} download={`${bot}-memory.tar`}>
            {m.export}
          </a>
        </div>
      )}
      <Pending resource={history} />
      {history.data?.length === 0 && <Empty title={m.noHistory} />}
      {versions.map((version) => (
        <VersionCard key={version.id} bot={bot} version={version} file={file} />
      ))}
      <Pager
        onNewer={before ? () => setTrail(trail.slice(0, -1)) : undefined}
        onOlder={last && (() => setTrail([...trail, last.id]))}
      />
    </div>
  );
}

function VersionCard({ bot, version, file }: { bot: string; version: Version; file?: string }) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  const [open, setOpen] = useState(false);
  const [shown, setShown] = useState(CHANGES);
  const changes = version.changes.filter(({ path }) => !file || path === file);
  const words = useWords();
  const message = words.host(version.message).replace(/\b[0-9a-f]{40}\b/g, shortId);
  const unnamed = changes.map(({ path }) => path).filter((path) => !message.includes(path));
  const restoreAll = () => memory.restore(version.id).then(() => toast(m.restored));

  return (
    <details class="card" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <strong>{message}</strong>{" "}
        <span class="muted">{unnamed.slice(0, NAMED).join(", ") + (unnamed.length > NAMED ? ", …" : "")}</span>
        <small>
          <Time ms={version.ts} /> · <span class="mono">{shortId(version.id)}</span>
        </small>
      </summary>
      {open && (
        <div class="stack">
          {changes.slice(0, shown).map((change, index) => (
            <Change key={change.path} bot={bot} version={version} change={change} eager={index < OPEN_AT_ONCE} />
          ))}
          <div class="toolbar">
            {changes.length > shown && (
              <button onClick={() => setShown(shown + CHANGES)}>{m.more(changes.length - shown)}</button>
            )}
            {!file && (
              <ConfirmButton text={m.restoreAll} title={m.restoreAllTitle} confirm={m.restore} onConfirm={restoreAll}>
                <p>{m.restoreAllHint}</p>
              </ConfirmButton>
            )}
          </div>
        </div>
      )}
    </details>
  );
}
