import type { HostPageProps } from "../../app/page-props";
import { hostHref, href } from "../../app/route";
import { useMessages } from "../../i18n";
import { downloadJson } from "../../lib/download";
import { useAction } from "../../lib/useAction";
import { Facts } from "../../ui/Facts";
import { HostText } from "../../ui/HostText";
import { Icon } from "../../ui/Icon";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { RedLamps, useRedLamps } from "../../ui/RedLamps";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { isTroubled, Troubles } from "../../ui/Troubles";
import { diagnosticsApi } from "./api";
import { useDiagnosticsText } from "./strings";

async function download() {
  const text = JSON.stringify(await diagnosticsApi.report(), null, 2);
  downloadJson(`insula-diagnostics-${new Date().toISOString().slice(0, 10)}.json`, text);
}

export function Health({ host, bots }: HostPageProps) {
  const m = useDiagnosticsText().health;
  const exporting = useAction();
  const lamps = useRedLamps(bots);
  const lampsOf = (name: string) => lamps.data?.filter(({ bot }) => bot === name) ?? [];
  const troubled = bots.filter((bot) => isTroubled(bot) || lampsOf(bot.name).length > 0);
  return (
    <>
      <Pending resource={lamps} />
      {lamps.data && host.problems.length + troubled.length === 0 && (
        <Notice tone="good" title={m.well}>
          {m.wellHint}
        </Notice>
      )}
      {host.problems.length > 0 && (
        <Section title={m.problems}>
          {host.problems.map((problem, index) => (
            <Problem key={problem} text={problem} topic={host.problemTopics[index] ?? ""} />
          ))}
        </Section>
      )}
      {troubled.map((bot) => (
        <Section key={bot.name} title={bot.name}>
          <Troubles bot={bot} />
          <RedLamps lamps={lampsOf(bot.name)} />
        </Section>
      ))}
      <div class="cards">
        <section class="card stack tight">
          <h2>{m.host}</h2>
          <Facts
            items={[
              [m.version, host.version],
              [m.home, <span class="mono">{host.home}</span>],
              [m.plugins, <span class="mono">{host.pluginsDir}</span>],
            ]}
          />
        </section>
        <section class="card stack tight">
          <h2>{m.report}</h2>
          <p class="muted">{m.reportHint}</p>
          <ErrorNotice error={exporting.error} />
          <div class="card-actions">
            <button aria-busy={exporting.busy} onClick={() => exporting.run(download)}>
              <Icon name="download" /> {m.export}
            </button>
          </div>
        </section>
      </div>
    </>
  );
}

function Problem({ text, topic }: { text: string; topic: string }) {
  const m = useDiagnosticsText().health;
  const { bot: words, pages } = useMessages();
  const [, bot = "", part] = topic.split("/");
  const link = (page: string, address: string) => <a href={address}>{words.goTo(page)}</a>;

  function cure() {
    if (part === "provider") return link(pages.providers, hostHref("providers", [], { bot }));
    if (part === "persona") return link(pages.persona, href(bot, "persona"));
    if (part === "batching") return link(pages.bots, hostHref("bots"));
    return m.mendTheFile;
  }

  return (
    <Notice tone="warn">
      <HostText text={text} />
      <div>
        <small>{cure()}</small>
      </div>
    </Notice>
  );
}
