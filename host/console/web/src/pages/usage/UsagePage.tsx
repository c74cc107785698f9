import { useCallback } from "preact/hooks";
import type { PageProps } from "../../app/page-props";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { RequestSheet } from "../../request/RequestSheet";
import { PageHeader } from "../../ui/PageHeader";
import { Empty, Pending } from "../../ui/states";
import { Attempts } from "./Attempts";
import { ByConversation } from "./ByConversation";
import { Caps } from "./Caps";
import { Choices } from "./Choices";
import { Overview } from "./Overview";
import { choice, GROUPINGS, periodOf, readReport } from "./report";
import { useUsageText } from "./strings";
import "./usage.css";

export function UsagePage({ bot, query }: PageProps) {
  const m = useUsageText();
  const period = periodOf(query, bot.timezone);
  const { from, to } = period;
  const grouping = choice(GROUPINGS, query.get("by"), "role");
  const basis = query.get("basis") === "equivalent" ? "equivalent" : "marginal";
  const currency = query.get("currency") || undefined;
  const conversation = query.get("conversation") || undefined;
  const resource = useResource(
    useCallback(
      (signal: AbortSignal) => readReport(bot.name, { from, to, basis, currency, conversation }, signal),
      [bot.name, from, to, basis, currency, conversation],
    ),
  );
  const report = resource.data;

  return (
    <>
      <PageHeader title={useMessages().pages.usage} detail={m.zone(bot.name, bot.timezone)} />
      <div class="page-scroll stack usage">
        <Caps bot={bot} />
        <Choices period={period} grouping={grouping} report={report} conversation={conversation} />
        <Pending resource={resource} />
        {report?.totals.calls === 0 && <Empty title={m.none} hint={m.noneHint} />}
        {report && report.totals.calls > 0 && (
          <>
            <Overview report={report} grouping={grouping} />
            <ByConversation bot={bot.name} report={report} />
            <Attempts bot={bot.name} period={period} basis={basis} conversation={conversation} />
          </>
        )}
      </div>
      <RequestSheet bot={bot.name} query={query} />
    </>
  );
}
