import type { World } from "../../api/types";
import { PluginWords, useWords } from "../../i18n/words";
import { Copy } from "../../ui/Code";
import { ErrorNotice } from "../../ui/Notice";
import { countDenials, Lamps, worldHref, WorldState } from "./status";
import { useWorldsText } from "./strings";
import { useMountAction } from "./useMountAction";
import { WorldControls } from "./WorldControls";
import { WorldTrouble } from "./WorldTrouble";

export function WorldCard({ bot, world }: { bot: string; world: World }) {
  const m = useWorldsText();
  const action = useMountAction(bot, world);
  const name = useWords(world).label(world.plugin);
  const denials = countDenials(world);
  const inForce = world.grants.filter(({ id }) => !world.revoked.includes(id) && !world.unapproved.includes(id));
  const to = (...rest: string[]) => worldHref(bot, world.id, ...rest);

  return (
    <article class="card stack tight" aria-label={world.id}>
      <div class="card-head">
        <div class="row wrap grow">
          <h3>
            <a href={to()}>{world.id}</a>
          </h3>
          <small>
            {name !== world.id && name} {world.version}
          </small>
          <WorldState world={world} />
        </div>
        <WorldControls bot={bot} world={world} action={action} />
      </div>
      <ErrorNotice error={action.error} />
      <PluginWords plugin={world.plugin} digest={world.digest}>
        <WorldTrouble bot={bot} world={world} />
        <Lamps lamps={world.lamps} />
      </PluginWords>
      {world.hookPath && <HookUrl path={world.hookPath} address={world.hookAddress} />}
      <div class="world-links">
        <a href={to("settings")}>{m.settings}</a>
        <a href={to("tools")}>{m.toolCount(world.tools.length)}</a>
        <a href={to("access")}>{m.grantCount(inForce.length)}</a>
        {denials > 0 && (
          <a class="denied" href={to("access")}>
            {m.denialCount(denials)}
          </a>
        )}
      </div>
    </article>
  );
}

/** `address` is that of a listener for hooks alone. */
export function HookUrl({ path, address }: { path: string; address?: string | null }) {
  const named = address?.replace(/^(0\.0\.0\.0|\[::\])(?=:)/, location.hostname);
  const url = (named ? `http://${named}` : location.origin) + path;
  return (
    <div class="row">
      <code class="copyable">{url}</code>
      <Copy text={url} />
    </div>
  );
}
