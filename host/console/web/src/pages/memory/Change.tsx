import { useCallback, useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { Differences } from "../../forms/Differences";
import { useResource } from "../../lib/useResource";
import { Badge } from "../../ui/Badge";
import { ConfirmButton } from "../../ui/Confirm";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { ABSENT, useMemory, type Version } from "./api";
import { useMemoryText } from "./strings";

const NOW = "now";

interface Props {
  bot: string;
  version: Version;
  change: Schemas["MemoryChange"];
  /** Shows the differences without being asked. */
  eager: boolean;
}

/** What one version did to one file. */
export function Change({ bot, version, change: { path, kind }, eager }: Props) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  const [open, setOpen] = useState(eager);
  const before = kind === "added" ? undefined : (version.parent ?? undefined);
  const after = kind === "deleted" ? undefined : version.id;
  // A deleted file comes back as it was just before.
  const source = after ?? before;
  const restore = (id: string) => memory.restore(id, path).then(() => toast(m.restored));

  return (
    <div class="stack tight" role="group" aria-label={path}>
      <div class="card-head">
        <p class="grow">
          <Badge tone={!after ? "bad" : before ? "info" : "good"}>
            {!after ? m.deleted : before ? m.changed : m.added}
          </Badge>{" "}
          <span class="mono">{path}</span>
        </p>
        {!open && <button onClick={() => setOpen(true)}>{m.compare}</button>}
        {source && (
          <ConfirmButton
            text={after ? m.restoreFile : m.bringBack}
            title={m.restoreTitle(path)}
            confirm={m.restore}
            onConfirm={() => restore(source)}
          >
            <p>{m.restoreHint}</p>
            <Comparison bot={bot} path={path} before={NOW} after={source} />
          </ConfirmButton>
        )}
      </div>
      {open && <Comparison bot={bot} path={path} before={before} after={after} />}
    </div>
  );
}

/** Each side is a version's id, `NOW`, or undefined for no file. */
function Comparison({ bot, path, before, after }: { bot: string; path: string; before?: string; after?: string }) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  const load = useCallback(
    (signal: AbortSignal) => {
      const { read, readVersion } = memory;
      const side = async (id?: string) =>
        !id ? ABSENT : id === NOW ? read(path, signal) : readVersion(path, id, signal);
      return Promise.all([side(before), side(after)]);
    },
    [memory, path, before, after],
  );
  const sides = useResource(load, { live: before === NOW });
  if (!sides.data) return <Pending resource={sides} />;
  const [{ text: old }, { text: next }] = sides.data;
  if (old === undefined || next === undefined) return <p class="muted">{m.notComparable}</p>;
  return <Differences before={old} after={next} />;
}
