import { useCallback, useState } from "preact/hooks";
import { useMessages } from "../../i18n";
import { bytes, number } from "../../lib/format";
import { useResource } from "../../lib/useResource";
import { Confirm, ConfirmButton } from "../../ui/Confirm";
import { SelectField } from "../../ui/inputs";
import { Pending } from "../../ui/states";
import { Table } from "../../ui/Table";
import { toast } from "../../ui/toast";
import { useMemoryText } from "../memory/strings";
import { diagnosticsApi, type StoredKind } from "./api";
import { useDiagnosticsText } from "./strings";

const DAY_MS = 86_400_000;
const AGES = [365, 90, 30, 7, 1];

export function Storage({ bot }: { bot: string }) {
  const { storage: m, tabs } = useDiagnosticsText();
  const { common } = useMessages();
  const resource = useResource(useCallback((signal: AbortSignal) => diagnosticsApi.stored(bot, signal), [bot]));
  const [clearing, setClearing] = useState<StoredKind>();
  if (!resource.data) return <Pending resource={resource} />;
  const { data, logBytes } = resource.data;
  return (
    <>
      <Table
        label={tabs.storage}
        rows={data}
        rowKey={({ kind }) => kind}
        columns={[
          { title: m.kind, cell: ({ kind }) => m.kinds[kind] },
          { title: m.rows, kind: "number", cell: ({ rows }) => number(rows) },
          { title: m.size, kind: "number", cell: (size) => bytes(size.bytes) },
          {
            title: common.actions,
            kind: "actions",
            cell: ({ kind, clearable }) =>
              clearable ? (
                <button class="danger" aria-label={`${m.clear} ${m.kinds[kind]}`} onClick={() => setClearing(kind)}>
                  {m.clear}
                </button>
              ) : (
                <small>{m.kept}</small>
              ),
          },
        ]}
      />
      <small>{m.hint}</small>
      <div class="card row">
        <div class="grow">
          <strong>{m.log}</strong> <span class="muted">{m.logSize(bytes(logBytes))}</span>
        </div>
        <ConfirmButton
          label={m.clearLog}
          title={m.clearLogTitle}
          confirm={m.clear}
          onConfirm={diagnosticsApi.clearLogs}
        >
          <p>{m.clearLogHint}</p>
        </ConfirmButton>
      </div>
      {clearing && <ClearDialog bot={bot} kind={clearing} onClose={() => setClearing(undefined)} />}
    </>
  );
}

function ClearDialog({ bot, kind, onClose }: { bot: string; kind: StoredKind; onClose: () => void }) {
  const m = useDiagnosticsText().storage;
  const { mayRemain } = useMemoryText();
  const isMemory = kind === "memory";
  const title = isMemory ? m.clearMemoryTitle(bot) : m.clearTitle(m.kinds[kind], bot);
  const [days, setDays] = useState("30");

  async function clear() {
    const before = days ? new Date(Date.now() - Number(days) * DAY_MS).toISOString() : undefined;
    const { deleted, leftovers = [] } = await diagnosticsApi.clear(bot, kind, before);
    toast(leftovers.length > 0 ? mayRemain(leftovers) : m.deleted(deleted));
  }

  return (
    <Confirm title={title} confirm={m.clear} onConfirm={clear} onClose={onClose}>
      <SelectField
        label={m.what}
        value={days}
        onChange={setDays}
        options={[...AGES.map((age): [string, string] => [String(age), m.olderThan(age)]), ["", m.everything]]}
      />
      <p>{isMemory ? m.clearMemoryHint : m.clearHint}</p>
    </Confirm>
  );
}
