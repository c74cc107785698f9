import type { ComponentChildren } from "preact";
import type { Schemas } from "../../api/types";
import { downloadCsv } from "../../lib/download";
import { number } from "../../lib/format";
import { Icon } from "../../ui/Icon";
import { Section } from "../../ui/Section";
import { Table } from "../../ui/Table";
import { costIn, rate, type Report } from "./report";
import { useUsageText } from "./strings";

type Group = Schemas["UsageGroupStat"];

interface Props {
  title: string;
  label: string;
  report: Report;
  groups: Group[];
  /** The file that it is saved as. */
  file: string;
  nameOf: (group: Group) => string;
  /** Its name by default. */
  show?: (group: Group) => ComponentChildren;
}

export function SumsTable({ title, label, report, groups, file, nameOf, show = nameOf }: Props) {
  const m = useUsageText();
  const download = () =>
    downloadCsv(file, [
      ["key", "name", "calls", "input", "output", "cached", "cost", "currency"],
      ...groups.map((group) => {
        const { key, calls, promptTokens, completionTokens, cacheHitTokens, cost } = group;
        return [key, nameOf(group), calls, promptTokens, completionTokens, cacheHitTokens, cost, report.currency];
      }),
    ]);

  return (
    <Section title={title}>
      <Table
        label={label}
        rows={groups}
        rowKey={({ key }) => key}
        columns={[
          { title: m.name, kind: "text", cell: show },
          { title: m.calls, kind: "number", cell: ({ calls }) => number(calls) },
          { title: m.input, kind: "number", cell: ({ promptTokens }) => number(promptTokens) },
          { title: m.output, kind: "number", cell: ({ completionTokens }) => number(completionTokens) },
          { title: m.cacheHits, kind: "number", cell: rate },
          { title: m.cost, kind: "number", cell: (group) => costIn(report, group) },
        ]}
      />
      <div class="pager">
        <button class="quiet" onClick={download}>
          <Icon name="download" /> {m.asCsv}
        </button>
      </div>
    </Section>
  );
}
