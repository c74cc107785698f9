import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Host } from "../api/types";
import { useMessages } from "../i18n";
import { remembered } from "../lib/store";
import { Boundary } from "../ui/Boundary";
import { ErrorNotice, Notice } from "../ui/Notice";
import { PageHeader } from "../ui/PageHeader";
import { Empty, Pending } from "../ui/states";
import { Troubles } from "../ui/Troubles";
import { Approvals } from "./Approvals";
import { Banners } from "./Banners";
import { BOT_PAGES, HOST_PAGES, type Page } from "./pages";
import { hostHref, href, redirect, useRoute } from "./route";
import { Sidebar } from "./Sidebar";
import { useOverview, useStatus } from "./useOverview";
import { useStream } from "./useStream";

const lastBot = remembered("bot");

/** A page starts afresh for each bot and for each item that it details. */
function show<Props extends { rest: string[] }>({ id, View, Detail }: Page<Props>, props: Props, bot = "") {
  const [item] = props.rest;
  const [Shown, key] = Detail && item ? [Detail, `${bot}/${id}/${item}`] : [View, `${bot}/${id}`];
  return (
    <Boundary key={key}>
      <Shown {...props} />
    </Boundary>
  );
}

export function Shell() {
  const m = useMessages();
  const route = useRoute();
  const overview = useOverview();
  const main = useRef<HTMLElement>(null);

  const bots = overview.data?.bots ?? [];
  const named = bots.find(({ name }) => name === route.bot);
  if (named && named.name !== lastBot.get()) lastBot.set(named.name);
  const current = bots.find(({ name }) => name === lastBot.get()) ?? bots[0];

  const pageId = route.page ?? (current ? "chat" : "bots");
  const hostPage = route.bot ? undefined : HOST_PAGES.find(({ id }) => id === pageId);
  const botPage = BOT_PAGES.find(({ id }) => id === pageId);
  const page = hostPage ?? botPage;

  // Following a bot wakes it. Away from its own pages, a sleeping one is worth that only to show what it asks.
  const isShown = botPage && !hostPage && (!route.bot || named);
  const isWanted = isShown || !current?.asleep || current.waiting > 0;
  const followed = isWanted && !current?.error ? current?.name : undefined;
  const status = useStatus(followed);
  const { stream, dropped } = useStream(followed);
  const bot = status.data;

  const waiting = bots.reduce((sum, each) => sum + each.waiting, 0);
  const title =
    (waiting ? `(${waiting}) ` : "") +
    [page && m.pages[page.id], botPage && current?.name, "Insula"].filter(Boolean).join(" · ");
  const address = current && botPage && href(current.name, botPage.id, route.rest, Object.fromEntries(route.query));

  useEffect(() => {
    document.title = title;
  }, [title]);

  // Naming the bot in the address keeps the page on it when another is added before it. A plain effect
  // would run late, and undo a move to another page that came in between.
  useLayoutEffect(() => {
    if (address && !route.bot) redirect(address);
  }, [address, route.bot]);

  if (!overview.data)
    return (
      <main>
        <Pending resource={overview} />
      </main>
    );
  const { host } = overview.data;

  function content() {
    const place = { host, rest: route.rest, query: route.query };
    if (hostPage) return show(hostPage, { ...place, bots, current });
    if (!current || !botPage || (route.bot && !named))
      return (
        <>
          <PageHeader title={m.shell.notFound} />
          <Empty title={m.shell.notFoundHint}>
            <a class="button" href={hostHref("bots")}>
              {m.bot.goTo(m.pages.bots)}
            </a>
          </Empty>
        </>
      );
    if (current.error)
      return (
        <>
          <PageHeader title={m.pages[botPage.id]} detail={current.name} />
          <div class="page-scroll stack">
            <Troubles bot={current} />
          </div>
        </>
      );
    return bot ? show(botPage, { ...place, bot, stream }, bot.name) : <Pending resource={status} />;
  }

  return (
    <div class="shell">
      <button class="skip" onClick={() => main.current?.focus()}>
        {m.shell.skip}
      </button>
      <Sidebar version={host.version} bots={bots} bot={current} page={page?.id} waiting={waiting} />
      <main ref={main} tabIndex={-1}>
        {bot && <Approvals key={bot.name} bot={bot} />}
        {dropped ? (
          <Notice tone="warn">{m.bot.disconnected}</Notice>
        ) : (
          <ErrorNotice error={overview.error ?? (botPage && bot && status.error)} />
        )}
        {pageId !== "diagnostics" && <Problems host={host} />}
        {botPage && bot && <Banners bot={bot} page={botPage.id} />}
        {content()}
      </main>
    </div>
  );
}

function Problems({ host: { problems } }: { host: Host }) {
  const m = useMessages();
  if (problems.length === 0) return null;
  return (
    <Notice
      tone="warn"
      action={
        <a class="button" href={hostHref("diagnostics")}>
          {m.shell.details}
        </a>
      }
    >
      {m.shell.problems(problems.length)}
    </Notice>
  );
}
