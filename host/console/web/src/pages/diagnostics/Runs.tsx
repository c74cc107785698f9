import { hostHref } from "../../app/route";
import { duration } from "../../lib/format";
import { useResource } from "../../lib/useResource";
import { Light } from "../../ui/Badge";
import { Pending } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { diagnosticsApi } from "./api";
import { useDiagnosticsText } from "./strings";

export function Runs() {
  const { runs: m, tabs, health } = useDiagnosticsText();
  const resource = useResource(diagnosticsApi.runs);
  if (!resource.data) return <Pending resource={resource} />;
  const { runs, current } = resource.data;
  return (
    <>
      <small>{m.hint}</small>
      <Table
        label={tabs.runs}
        stacked
        rows={runs}
        rowKey={({ id }) => id}
        columns={[
          { title: m.started, cell: ({ started }) => <Time ms={started} exact /> },
          {
            title: m.end,
            cell: ({ id, stopped }) =>
              id === current ? (
                <Light tone="good">{m.running}</Light>
              ) : stopped ? (
                <Light>{m.stopped}</Light>
              ) : (
                <Light tone="bad">{m.cutOff}</Light>
              ),
          },
          {
            title: m.lasted,
            cell: ({ id, started, stopped }) => {
              const end = id === current ? Date.now() : stopped;
              return end ? duration(Math.max(0, end - started)) : null;
            },
          },
          { title: health.version, cell: ({ version }) => version },
          {
            title: tabs.logs,
            cell: ({ id }) => (
              <a class="mono" href={hostHref("diagnostics", ["logs"], { run: id })}>
                {id}
              </a>
            ),
          },
        ]}
      />
    </>
  );
}
