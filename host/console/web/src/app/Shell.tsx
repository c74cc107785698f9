import { useEffect, useRef } from "preact/hooks";
import { api } from "../api";
import { useMessages } from "../i18n";
import { changes } from "../lib/changes";
import { useResource } from "../lib/useResource";
import { Notice } from "../ui/Notice";
import { Empty, Pending } from "../ui/states";
import { BotView } from "./BotView";
import { PAGES } from "./pages";
import { href, redirect, useRoute } from "./route";
import { Sidebar } from "./Sidebar";

// A stream speaks only for its own bot, and a bot that failed to start has none.
const POLL_MS = 10_000;

async function loadOverview(signal: AbortSignal) {
  const [host, { bots }] = await Promise.all([api.host(signal), api.bots(signal)]);
  return { host, bots };
}

export function Shell() {
  const m = useMessages();
  const route = useRoute();
  const overview = useResource(loadOverview);
  const main = useRef<HTMLElement>(null);

  const bots = overview.data?.bots ?? [];
  const bot = route.bot ? bots.find(({ name }) => name === route.bot) : bots[0];
  const page = route.page ? PAGES.find(({ id }) => id === route.page) : PAGES[0];
  const title = [page?.title(m), bot?.name, "Insula"].filter(Boolean).join(" · ");
  const address = bot && page && href(bot.name, page.id);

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
    if (bots.length === 0) return <Empty title={m.shell.noBots} hint={m.shell.noBotsHint} />;
    if (!bot || !page) return <Empty title={m.shell.notFound} hint={m.shell.notFoundHint} />;
    if (bot.error)
      return (
        <Notice tone="bad" title={m.bot.cannotStart(bot.name)}>
          <pre>{bot.error}</pre>
        </Notice>
      );
    return <BotView key={bot.name} host={host} name={bot.name} page={page} />;
  }

  return (
    <div class="shell">
      <button class="skip" onClick={() => main.current?.focus()}>
        {m.shell.skip}
      </button>
      <Sidebar version={host.version} bots={bots} bot={bot} page={page} />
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
