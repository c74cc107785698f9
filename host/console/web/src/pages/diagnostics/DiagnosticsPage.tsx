import type { HostPageProps } from "../../app/page-props";
import { hostHref, setQuery } from "../../app/route";
import { useMessages } from "../../i18n";
import { BotPicker, pickedBot } from "../../ui/BotPicker";
import { PageHeader } from "../../ui/PageHeader";
import { Empty } from "../../ui/states";
import { Tabs } from "../../ui/Tabs";
import { Narrowing, Toolbar } from "../../ui/Toolbar";
import { Health } from "./Health";
import { Logs } from "./Logs";
import { Runs } from "./Runs";
import { Storage } from "./Storage";
import { useDiagnosticsText } from "./strings";
import { ToolLog } from "./ToolLog";
import "./diagnostics.css";

const TABS = ["health", "logs", "tools", "runs", "storage"] as const;

export function DiagnosticsPage(props: HostPageProps) {
  const m = useDiagnosticsText();
  const { pages, common } = useMessages();
  const tab = TABS.find((id) => id === props.rest[0]) ?? "health";
  const isOfBot = tab === "tools" || tab === "storage";
  // Never another in place of the one that the address names, since this page deletes things.
  const named = props.query.get("bot");
  const picked = pickedBot(props)?.name;
  const bot = named && named !== picked ? undefined : picked;
  const conversation = props.query.get("conversation") ?? undefined;

  function content() {
    if (tab === "health") return <Health {...props} />;
    if (tab === "logs") return <Logs {...props} />;
    if (tab === "runs") return <Runs />;
    if (!bot) return <Empty title={named ? m.notRunning(named) : m.noBot} />;
    return tab === "tools" ? (
      <ToolLog key={bot} bot={bot} conversation={conversation} />
    ) : (
      <Storage key={bot} bot={bot} />
    );
  }

  return (
    <>
      <PageHeader title={pages.diagnostics} detail={isOfBot ? bot : undefined}>
        {isOfBot && (
          <Toolbar label={common.actions}>
            <BotPicker {...props} />
            {tab === "tools" && conversation && (
              <Narrowing text={conversation} onDrop={() => setQuery({ conversation: "" })} />
            )}
          </Toolbar>
        )}
      </PageHeader>
      <Tabs
        label={pages.diagnostics}
        current={tab}
        tabs={TABS.map((id) => ({
          id,
          title: m.tabs[id],
          href: hostHref("diagnostics", [id], { bot: props.query.get("bot") ?? undefined }),
        }))}
      />
      <div key={tab} class="page-scroll stack">
        {content()}
      </div>
    </>
  );
}
