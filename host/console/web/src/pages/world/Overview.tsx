import { useState } from "preact/hooks";
import { useWords } from "../../i18n/words";
import { Badge } from "../../ui/Badge";
import { Facts } from "../../ui/Facts";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import type { Page } from "../worlds/api";
import { isMountable, MountDialog } from "../worlds/MountDialog";
import { Lamps } from "../worlds/status";
import { HookUrl } from "../worlds/WorldCard";
import { WorldTrouble } from "../worlds/WorldTrouble";
import { Actions, Storage } from "./Actions";
import { pluginOf, type MountProps } from "./mount";
import { useWorldText } from "./strings";

export function Overview(props: MountProps) {
  const m = useWorldText();
  const { bot, world, page, plugins } = props;
  const words = useWords();
  const plugin = pluginOf(props);
  const [mounting, setMounting] = useState(false);
  const running = world.state === "running";
  const declared = page.data;

  return (
    <>
      <WorldTrouble bot={bot.name} world={world} />
      {world.state === "failed" && plugin && isMountable(plugin) && (
        <div class="row">
          <button onClick={() => setMounting(true)}>{m.mountAgain}</button>
          {mounting && (
            <MountDialog
              bot={bot}
              existing={world}
              chosen={plugin}
              plugins={plugins.data?.plugins ?? []}
              onClose={() => setMounting(false)}
            />
          )}
        </div>
      )}
      {running && <Pending resource={page} title={m.pageFailed} />}
      <div class="overview">
        {/* Old lamps would mislead. The rest stays through a restart, and with it any open form. */}
        {declared && running && !page.error && <Status page={declared} />}
        {declared && <Actions bot={bot.name} id={world.id} actions={declared.actions} />}
        {declared && <Storage bot={bot.name} id={world.id} items={declared.storage} />}
        <Section title={m.about}>
          <div class="card stack tight">
            {plugin?.description && <p class="plain">{words.label(plugin.description)}</p>}
            <Facts
              items={[
                [m.plugin, `${world.plugin} ${world.version ?? ""}`],
                [m.digest, world.digest && <code class="copyable">{world.digest}</code>],
                [m.hook, world.hookPath && <HookUrl path={world.hookPath} address={world.hookAddress} />],
                [m.links, declared?.links[0] && <Links links={declared.links} />],
              ]}
            />
          </div>
        </Section>
      </div>
    </>
  );
}

function Status({ page: { lamps, badges } }: { page: Page }) {
  const m = useWorldText();
  const words = useWords();
  if (lamps.length + badges.length === 0) return null;
  return (
    <Section title={m.status}>
      <div class="card stack tight">
        <Lamps lamps={lamps} />
        {badges.length > 0 && (
          <dl class="badges">
            {badges.map(({ label, value, tone }, index) => (
              <div key={index}>
                <dt>{words.label(label)}</dt>
                <dd>
                  {tone === "plain" ? (
                    words.message(value)
                  ) : (
                    <Badge tone={tone === "on" ? "good" : "neutral"}>{words.message(value)}</Badge>
                  )}
                </dd>
              </div>
            ))}
          </dl>
        )}
      </div>
    </Section>
  );
}

/** The words of a link are the plugin's, so each also says where it leads. */
function Links({ links }: Pick<Page, "links">) {
  const words = useWords();
  return (
    <ul class="bare stack tight">
      {links.map(({ label, url }, index) => (
        <li key={index}>
          <a href={url} target="_blank" rel="noopener noreferrer">
            <bdi>{words.label(label) || url}</bdi>
          </a>{" "}
          <small>{URL.canParse(url) && new URL(url).host}</small>
        </li>
      ))}
    </ul>
  );
}
