import type { ComponentChildren } from "preact";
import { useCallback } from "preact/hooks";
import { api } from "../../api";
import type { BotStatus, World } from "../../api/types";
import { PluginWords, useWords } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { ErrorNotice } from "../../ui/Notice";
import { PageHeader } from "../../ui/PageHeader";
import { Empty, Pending } from "../../ui/states";
import { Tabs } from "../../ui/Tabs";
import { Prompts } from "../persona/Prompts";
import { worldApi } from "../worlds/api";
import { countDenials, worldHref, WorldState } from "../worlds/status";
import { useMountAction } from "../worlds/useMountAction";
import { WorldControls } from "../worlds/WorldControls";
import { Access } from "./Access";
import { Logs } from "./Logs";
import type { MountProps } from "./mount";
import { Overview } from "./Overview";
import { Panel } from "./Panel";
import { Settings } from "./Settings";
import { useWorldText } from "./strings";
import { Tools } from "./Tools";
import "./world.css";

// Lamps and badges change without the host saying so.
const PAGE_EVERY_MS = 3000;

interface Part {
  /** Its address below the page's. */
  path: string[];
  title: string;
  content: ComponentChildren;
}

interface Props {
  title: string;
  bot: BotStatus;
  world: World;
  rest: string[];
  query: URLSearchParams;
  moreParts?: (props: MountProps) => Part[];
}

/** The page of a World or of the Persona, made from what its plugin declares. */
export function MountPage({ title, bot, world, rest, query, moreParts }: Props) {
  const m = useWorldText();
  const action = useMountAction(bot.name, world);
  const { id } = world;
  const words = useWords(world);
  const plugins = useResource(api.plugins);
  const page = useResource(
    useCallback((signal: AbortSignal) => worldApi(bot.name, id).page(signal), [bot.name, id]),
    { everyMs: PAGE_EVERY_MS },
  );

  const props = { bot, world, page, plugins };
  const denials = countDenials(world);
  const parts: Part[] = [
    { path: [], title: m.tabs.overview, content: <Overview {...props} /> },
    { path: ["settings"], title: m.tabs.settings, content: <Settings {...props} /> },
    { path: ["prompts"], title: m.tabs.prompts, content: <Prompts status={bot} mount={id} query={query} /> },
    { path: ["tools"], title: m.tabs.tools, content: <Tools {...props} /> },
    { path: ["access"], title: m.tabs.access + (denials ? ` (${denials})` : ""), content: <Access {...props} /> },
    { path: ["logs"], title: m.tabs.logs, content: <Logs bot={bot.name} id={id} query={query} /> },
    ...(moreParts?.(props) ?? []),
    ...(page.data?.panels ?? []).map((panel) => ({
      path: ["panels", panel.id],
      title: words.label(panel.title) || panel.id,
      content: <Panel key={panel.id} bot={bot.name} world={world} panel={panel} />,
    })),
  ];
  const current = rest.join("/");
  const tabs = parts.map(({ path, title }) => ({ id: path.join("/"), title, href: worldHref(bot.name, id, ...path) }));

  return (
    <PluginWords plugin={world.plugin} digest={world.digest}>
      <PageHeader title={title} detail={`${bot.name} · ${words.label(page.data?.label ?? world.plugin)}`}>
        <div class="row">
          <WorldState world={world} />
        </div>
        <WorldControls bot={bot.name} world={world} action={action} />
      </PageHeader>
      <Tabs label={m.parts} current={current} tabs={tabs} />
      <div key={current} class="page-scroll stack mount-page">
        <ErrorNotice error={action.error} />
        {parts.find(({ path }) => path.join("/") === current)?.content ??
          (page.data ? <Empty title={m.noSuchPart} /> : <Pending resource={page} title={m.pageFailed} />)}
      </div>
    </PluginWords>
  );
}
