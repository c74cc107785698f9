import { useEffect, useRef } from "preact/hooks";
import { api } from "../api";
import { useMessages } from "../i18n";
import { changes } from "../lib/changes";
import { useResource } from "../lib/useResource";
import { Boundary } from "../ui/Boundary";
import { Notice } from "../ui/Notice";
import { Empty, Pending } from "../ui/states";
import { BotView } from "./BotView";
import { BOT_PAGES, HOST_PAGES, type Page } from "./pages";
import { href, redirect, useRoute } from "./route";
import { Sidebar } from "./Sidebar";

// A stream speaks only for its own bot, and a bot that failed to start has none.
const POLL_MS = 10_000;

async function loadOverview(signal: AbortSignal) {
  const [host, { bots }] = await Promise.all([api.host(signal), api.bots(signal)]);
  return { host, bots };
}

function show<Props extends { rest: string[] }>({ id, View, Detail }: Page<Props>, props: Props) {
  const [item] = props.rest;
  return Detail && item ? (
    <Boundary key={`${id}/${item}`}>
      <Detail {...props} />
    </Boundary>
  ) : (
    <Boundary key={id}>
      <View {...props} />
    </Boundary>
  );
}

export function Shell() {
  const m = useMessages();
  const route = useRoute();
  const overview = useResource(loadOverview);
  const main = useRef<HTMLElement>(null);

  const bots = overview.data?.bots ?? [];
  const lastBot = useRef<string>();
  const named = bots.find(({ name }) => name === route.bot);
  if (named) lastBot.current = named.name;
  const bot = bots.find(({ name }) => name === lastBot.current) ?? bots[0];
  const pageId = route.page ?? (bot ? "chat" : "bots");
  const hostPage = route.bot ? undefined : HOST_PAGES.find(({ id }) => id === pageId);
  const botPage = BOT_PAGES.find(({ id }) => id === pageId);
  const page = hostPage ?? botPage;
  const title = [page && m.pages[page.id], botPage && bot?.name, "Insula"].filter(Boolean).join(" · ");
  const address = bot && botPage && href(bot.name, botPage.id, route.rest, Object.fromEntries(route.query));

  useEffect(() => {
    const timer = setInterval(() => {
      if (!document.hidden) changes.emit();
    }, POLL_MS);
    return () => clearInterval(timer);
  }, []);

  useEffect(() => {
    document.title = title;
  }, [title]);

  // Naming the bot in the address keeps the page on it when another is added before it.
  useEffect(() => {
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
    if (hostPage) return show(hostPage, { ...place, bots, current: bot });
    if (!bot || !botPage || (route.bot && !named))
      return <Empty title={m.shell.notFound} hint={m.shell.notFoundHint} />;
    if (bot.error)
      return (
        <Notice tone="bad" title={m.bot.cannotStart(bot.name)}>
          <pre>{bot.error}</pre>
        </Notice>
      );
    return (
      <BotView key={bot.name} name={bot.name}>
        {(live) => show(botPage, { ...place, ...live })}
      </BotView>
    );
  }

  return (
    <div class="shell">
      <button class="skip" onClick={() => main.current?.focus()}>
        {m.shell.skip}
      </button>
      <Sidebar version={host.version} bots={bots} bot={bot} page={page?.id} />
      <main ref={main} tabIndex={-1}>
        {host.problems.length > 0 && (
          <Notice tone="warn" title={m.shell.problems}>
            <pre>{host.problems.join("\n")}</pre>
          </Notice>
        )}
        {content()}
      </main>
    </div>
  );
}
