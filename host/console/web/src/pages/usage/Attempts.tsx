import { useCallback } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { MAIN, timelineHref } from "../../app/conversation";
import { setQuery } from "../../app/route";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { duration, number } from "../../lib/format";
import { usePages } from "../../lib/usePages";
import { costOf, ledger, roleOf, type Attempt } from "../../request/ledger";
import { Outcome } from "../../request/Outcome";
import { useRequestText } from "../../request/strings";
import { Pager } from "../../ui/Pager";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import type { Period } from "./report";
import { useUsageText } from "./strings";

interface Props {
  bot: string;
  period: Period;
  basis: Schemas["Basis"];
  conversation?: string;
}

/** The ledger's rows of a period, newest first. */
export function Attempts({ bot, period: { from, to }, basis, conversation }: Props) {
  const m = useUsageText();
  const words = useRequestText();
  const { common } = useMessages();
  const { host } = useWords();
  const { resource, rows, pager } = usePages<Attempt>(
    useCallback(
      (paging, signal) => ledger.attempts(bot, { from, to, conversation, ...paging }, signal),
      [bot, from, to, conversation],
    ),
  );

  const meter = (title: string, name: keyof Attempt["meters"]): Column<Attempt> => ({
    title,
    kind: "number",
    cell: ({ meters: { [name]: count } }) => (typeof count === "number" ? number(count) : "–"),
  });
  const opener = ({ id, ts, request }: Attempt) =>
    request ? (
      <button class="link" title={m.open(id)} onClick={() => setQuery({ request })}>
        <Time ms={ts} exact />
      </button>
    ) : (
      <span class="unlinked">
        <Time ms={ts} exact />
      </span>
    );

  const whose: Column<Attempt> = {
    title: common.conversation,
    cell: ({ conversation: id }) =>
      id ? (
        <a class="clip attempt-conversation" href={timelineHref(bot, id)}>
          {id}
        </a>
      ) : (
        m.summed.erased
      ),
  };

  return (
    <Section title={m.ledger}>
      <Pending resource={resource} />
      {rows && (
        <Table
          label={m.attempts}
          rows={rows}
          rowKey={({ id }) => id}
          columns={[
            { title: words.time, cell: opener },
            ...(rows.some((row) => row.conversation !== MAIN) ? [whose] : []),
            { title: words.role, cell: (row) => (row.diagnostic ? words.test : roleOf(row)) },
            { title: words.model, kind: "text", cell: ({ model }) => host(model) },
            { title: words.world, cell: ({ world }) => world },
            { title: words.outcome, cell: (row) => <Outcome attempt={row} /> },
            meter(words.input, "input"),
            meter(words.cached, "cachedInput"),
            meter(words.output, "output"),
            {
              title: m.took,
              kind: "number",
              cell: ({ provider, elapsedMs }) => (provider ? duration(elapsedMs) : "–"),
            },
            { title: words.cost, kind: "number", cell: (row) => costOf(row, basis) || "–" },
          ]}
        />
      )}
      <Pager {...pager} />
    </Section>
  );
}
