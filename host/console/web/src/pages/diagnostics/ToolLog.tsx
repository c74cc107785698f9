import { useCallback } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { hostHref } from "../../app/route";
import { useMessages } from "../../i18n";
import { duration } from "../../lib/format";
import { usePages } from "../../lib/usePages";
import { Badge, type Tone } from "../../ui/Badge";
import { Pager } from "../../ui/Pager";
import { Empty, Pending } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { diagnosticsApi } from "./api";
import { useDiagnosticsText } from "./strings";

const TONES: Record<Schemas["ToolOutcome"], Tone> = {
  ok: "good",
  failed: "bad",
  unknown: "warn",
  "not-executed": "neutral",
};
const PREVIEW_LENGTH = 200;

export function ToolLog({ bot, conversation }: { bot: string; conversation?: string }) {
  const { tools: m, tabs } = useDiagnosticsText();
  const { common } = useMessages();
  const load = useCallback(
    async (paging: object, signal: AbortSignal) =>
      (await diagnosticsApi.toolLog(bot, { ...paging, conversation }, signal)).calls,
    [bot, conversation],
  );
  const { resource, rows, pager } = usePages(load, { large: true });

  const details = (call: Schemas["ToolLogRow"]) => (
    <details class="call-details">
      <summary class="mono clip">{call.arguments.slice(0, PREVIEW_LENGTH) || "{}"}</summary>
      <div class="stack tight">
        <pre class="block">{call.arguments}</pre>
        <span class="caption">{common.result}</span>
        <pre class="block">{call.result}</pre>
        <a href={hostHref("diagnostics", ["logs"], { bot, call: call.callId })}>{m.itsLog}</a>
      </div>
    </details>
  );

  return (
    <>
      <Pending resource={resource} />
      {rows?.length === 0 && <Empty title={m.none} hint={m.noneHint} />}
      {rows && rows.length > 0 && (
        <Table
          label={tabs.tools}
          stacked
          rows={rows}
          rowKey={({ id, callId }) => id ?? callId}
          columns={[
            { title: m.time, cell: ({ ts }) => <Time ms={ts} exact /> },
            {
              title: m.tool,
              cell: ({ name, owner }) => (
                <>
                  <span class="mono">{name}</span> <small>{owner}</small>
                </>
              ),
            },
            { title: m.caller, cell: ({ session }) => session },
            { title: m.arguments, kind: "text", cell: details },
            { title: m.outcome, cell: ({ outcome }) => <Badge tone={TONES[outcome]}>{m.outcomes[outcome]}</Badge> },
            { title: m.took, kind: "number", cell: ({ durationMs }) => duration(durationMs) },
          ]}
        />
      )}
      <Pager {...pager} />
    </>
  );
}
