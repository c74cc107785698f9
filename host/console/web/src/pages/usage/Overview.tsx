import type { Schemas } from "../../api/types";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { compact, money, number, percent } from "../../lib/format";
import { useRequestText } from "../../request/strings";
import { bucketNamer } from "./calendar";
import { Chart } from "./Chart";
import {
  bands,
  costIn,
  GROUPINGS,
  hitRate,
  rate,
  tokensOf,
  total,
  type Grouping,
  type Report,
  type Sums,
} from "./report";
import { useUsageText } from "./strings";
import { SumsTable } from "./SumsTable";

type Group = Schemas["UsageGroupStat"];

/** The ledger has tests of providers under this role. */
const TEST_ROLE = "operator";

export function Overview({ report, grouping }: { report: Report; grouping: Grouping }) {
  const m = useUsageText();
  const { locale } = useMessages();
  const { totals, failed } = report;
  const cost = (amount: number) => money(amount, report.currency);
  const { test } = useRequestText();
  const words = useWords();
  const nameOf = ({ key, label }: Group) =>
    grouping === "role" && key === TEST_ROLE
      ? test
      : words.message(label ?? (key === "unknown" ? m.unknown[grouping] : key));

  const drawn = bands(report, grouping);
  const buckets = drawn.keys.map(bucketNamer(report.bucket, locale));
  const series = (measure: (all: Sums[]) => number | null) =>
    drawn.bands.map(({ groups: [first, ...more], buckets: sums }) => ({
      name: first && more.length === 0 ? nameOf(first) : m.others(more.length + 1),
      values: sums.map((all) => (all.length > 0 ? measure(all) : null)),
    }));

  const tiles = [
    [m.cost, costIn(report, totals), totals.unpricedCalls > 0 && m.unpriced(totals.unpricedCalls)],
    [m.tokens, compact(tokensOf(totals)), m.inAndOut(compact(totals.promptTokens), compact(totals.completionTokens))],
    [m.cacheHits, rate(totals), m.fromCache(compact(totals.cacheHitTokens))],
    [m.calls, number(totals.calls), failed.calls > 0 && m.failed(failed.calls)],
  ];

  return (
    <>
      <dl class="tiles">
        {tiles.map(([name, figure, note]) => (
          <div key={name} class="card">
            <dt class="caption">{name}</dt>
            <dd class="figure">{figure}</dd>
            <dd>
              <small>{note}</small>
            </dd>
          </div>
        ))}
      </dl>
      <div class="charts">
        <Chart
          title={m.cost}
          shape="bars"
          buckets={buckets}
          series={series((all) => total(all, (sums) => sums.cost))}
          format={cost}
          tick={cost}
          nothing={totals.unpricedCalls > 0 ? m.noPrices : m.free}
        />
        <Chart
          title={m.tokens}
          shape="bars"
          buckets={buckets}
          series={series((all) => total(all, tokensOf))}
          format={number}
          tick={compact}
          nothing={m.noTokens}
        />
        <Chart
          title={m.cacheHits}
          shape="lines"
          buckets={buckets}
          series={series(hitRate)}
          format={percent}
          tick={percent}
          nothing={m.noCache}
        />
      </div>
      <SumsTable
        title={m.groupings[grouping]}
        label={m.sums}
        report={report}
        groups={report[GROUPINGS[grouping]]}
        file={`usage-by-${grouping}.csv`}
        nameOf={nameOf}
      />
    </>
  );
}
