import { useCallback } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { setQuery } from "../../app/route";
import { usePages } from "../../lib/usePages";
import { Badge } from "../../ui/Badge";
import { Pager } from "../../ui/Pager";
import { Empty, Pending } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Filter, Search, Toolbar } from "../../ui/Toolbar";
import { useDiagnosticsText } from "../diagnostics/strings";
import { worldApi } from "../worlds/api";
import { useWorldText } from "./strings";

const FOLLOW_MS = 1500;

export function Logs({ bot, id, query }: { bot: string; id: string; query: URLSearchParams }) {
  const m = useDiagnosticsText().logs;
  const own = useWorldText();
  const text = query.get("text") ?? undefined;
  const level = (query.get("level") ?? undefined) as Schemas["LogLevel"] | undefined;
  const load = useCallback(
    async (paging: object, signal: AbortSignal) =>
      (await worldApi(bot, id).logs({ text, level, ...paging }, signal)).lines,
    [bot, id, text, level],
  );
  const { resource, rows, pager } = usePages(load, { everyMs: FOLLOW_MS });
  const badge = ({ level }: Schemas["LogLine"]) => (
    <Badge tone={level === "error" ? "bad" : level === "warn" ? "warn" : "neutral"}>{m.levels[level]}</Badge>
  );

  return (
    <>
      <Toolbar label={m.filters}>
        <Search label={m.search} value={text ?? ""} onChange={(value) => setQuery({ text: value })} />
        <Filter
          label={m.level}
          options={[["", m.allLevels], ...Object.entries(m.from)]}
          value={level ?? ""}
          onChange={(value) => setQuery({ level: value })}
        />
      </Toolbar>
      <Pending resource={resource} />
      {rows?.length === 0 && <Empty title={(text ?? level) ? m.noMatch : m.none} />}
      {rows && rows.length > 0 && (
        <Table
          stacked
          label={m.lines}
          rows={rows}
          rowKey={(line) => line.id}
          columns={[
            { title: own.time, cell: ({ ts }) => <Time ms={ts} exact /> },
            { title: m.level, cell: badge },
            { title: own.message, kind: "text", cell: ({ message }) => <pre>{message}</pre> },
          ]}
        />
      )}
      <Pager {...pager} />
    </>
  );
}
