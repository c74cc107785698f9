import { api } from "../../api";
import type { Conversation } from "../../api/types";
import { detailsHref, MAIN, memoryHref, timelineHref } from "../../app/conversation";
import type { PageProps } from "../../app/page-props";
import { href, setQuery } from "../../app/route";
import { useMessages } from "../../i18n";
import { compact } from "../../lib/format";
import { useAction } from "../../lib/useAction";
import { Badge } from "../../ui/Badge";
import { ConversationName } from "../../ui/ConversationLink";
import { ErrorNotice } from "../../ui/Notice";
import { PageHeader } from "../../ui/PageHeader";
import { Pager } from "../../ui/Pager";
import { Section } from "../../ui/Section";
import { Empty, Pending } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Search, Toolbar } from "../../ui/Toolbar";
import { Fork } from "../chat/Forks";
import { costOf, Presence, useNameOf } from "./facts";
import { useConversationsText } from "./strings";
import { useConversations } from "./useConversations";
import "./conversations.css";

const PAGE_ROWS = 50;

export function ConversationsPage({ bot, query }: PageProps) {
  const m = useConversationsText();
  const { pages, common } = useMessages();
  const nameOf = useNameOf();
  const search = query.get("q") ?? "";
  const { resource, rows, isAll, pager } = useConversations(bot.name, search, PAGE_ROWS);
  const pausing = useAction();
  const forks = bot.forks.filter(({ conversation }) => conversation !== MAIN);

  const who = (row: Conversation) => (
    <>
      <a class="conversation-name" href={timelineHref(bot.name, row.id)}>
        <ConversationName id={row.id} name={nameOf(row)} />
      </a>{" "}
      {row.linkedTo && <Badge tone="info">{row.linkedTo === MAIN ? m.isOwner : m.goesTo(row.linkedTo)}</Badge>}
      {row.linked.length > 0 && <Badge>{m.linkedCount(row.linked.length)}</Badge>}
    </>
  );
  const togglePause = ({ id, paused }: Conversation) =>
    pausing.run(() => api.command(bot.name, paused ? "resume" : "pause", id).then(resource.retry));
  const actions = (row: Conversation) => (
    <>
      {row.id !== MAIN && (
        <button aria-label={m.about(row.paused ? m.resume : m.pause, row.id)} onClick={() => togglePause(row)}>
          {row.paused ? m.resume : m.pause}
        </button>
      )}
      <a class="button" aria-label={m.about(pages.memory, row.id)} href={memoryHref(bot.name, row.id)}>
        {pages.memory}
      </a>
      <a class="button" aria-label={m.about(m.tabs.details, row.id)} href={detailsHref(bot.name, row.id)}>
        {m.tabs.details}
      </a>
    </>
  );

  return (
    <>
      <PageHeader title={pages.conversations} detail={`${bot.name} · ${m.awakeGuests(bot.awakeGuests)}`} />
      <div class="page-scroll stack">
        <Toolbar label={m.search}>
          <Search label={m.search} value={search} onChange={(q) => setQuery({ q })} />
        </Toolbar>
        <ErrorNotice error={pausing.error} />
        <Pending resource={resource} />
        {rows?.length === 0 && <Empty title={m.noMatch} />}
        {rows && rows.length > 0 && (
          <Table
            stacked
            label={pages.conversations}
            rows={rows}
            rowKey={({ id }) => id}
            columns={[
              { title: common.name, kind: "text", cell: who },
              { title: m.state, cell: (row) => <Presence conversation={row} /> },
              { title: m.lastActivity, cell: ({ lastActivity }) => (lastActivity ? <Time ms={lastActivity} /> : "–") },
              { title: m.tokens, kind: "number", cell: ({ tokens }) => compact(tokens) },
              { title: m.cost, kind: "number", cell: costOf },
              { title: common.actions, kind: "actions", cell: actions },
            ]}
          />
        )}
        <Pager {...pager} />
        {isAll && rows?.every(({ id }) => id === MAIN) && (
          <Empty title={m.none} hint={m.noneHint}>
            <a class="button" href={href(bot.name, "worlds")}>
              {m.toWorlds}
            </a>
          </Empty>
        )}
        {forks.length > 0 && (
          <Section title={m.forks}>
            {forks.map((fork) => (
              <Fork key={fork.id} bot={bot.name} fork={fork} />
            ))}
          </Section>
        )}
      </div>
    </>
  );
}
