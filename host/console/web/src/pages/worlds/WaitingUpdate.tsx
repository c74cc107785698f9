import { useState } from "preact/hooks";
import type { PluginUpdate, World } from "../../api/types";
import { useSettled } from "../../lib/useSettled";
import { HostText } from "../../ui/HostText";
import { ErrorNotice } from "../../ui/Notice";
import { toast } from "../../ui/toast";
import { worldApi } from "./api";
import { GrantList } from "./GrantList";
import { UpgradeDialog } from "./UpgradeDialog";
import { useUpgradeText } from "./upgrade-strings";
import { useMountAction } from "./useMountAction";

export function WaitingUpdate({ bot, world, update }: { bot: string; world: World; update: PluginUpdate }) {
  const m = useUpgradeText();
  const action = useMountAction(bot, world);
  const [settingUp, setSettingUp] = useState(false);
  const { digest, version, obstacle, grants, needsInput } = update;
  const settled = useSettled(digest ?? "");
  const approve = grants.length > 0;

  async function upgrade() {
    const request = { plugin: world.plugin, approve, digest, revision: world.revision };
    toast(m.upgraded(world.id, (await worldApi(bot, world.id).mount(request)).version ?? ""));
  }

  return (
    <section class="requested stack tight" aria-label={m.update}>
      <div class="row wrap">
        <strong>{m.update}</strong>
        <small>{version}</small>
      </div>
      <p>
        <Obstacle update={update} />
      </p>
      {world.version && <p>{m.stillServes(world.version)}</p>}
      {approve && (
        <>
          <p class="caption">{m.newGrants}</p>
          <GrantList grants={grants} />
        </>
      )}
      <ErrorNotice error={action.error} />
      {/* Without a digest, the request would cover whatever file is there when it arrives. */}
      {digest && (
        <div class="toolbar">
          {!needsInput && (
            <button class="primary" disabled={!settled} aria-busy={action.busy} onClick={() => action.run(upgrade)}>
              {approve ? m.approveUpgrade : obstacle === "failed" ? m.tryAgain : m.upgrade}
            </button>
          )}
          <button class={needsInput ? "primary" : undefined} onClick={() => setSettingUp(true)}>
            {needsInput ? m.setUp : m.withSettings}
          </button>
        </div>
      )}
      {settingUp && <UpgradeDialog bot={bot} world={world} update={update} onClose={() => setSettingUp(false)} />}
    </section>
  );
}

/** Why a plugin's file does not serve. */
export function Obstacle({ update: { obstacle, reason } }: { update: PluginUpdate }) {
  const m = useUpgradeText();
  return (
    <>
      {m.obstacles[obstacle]} {(obstacle === "failed" || obstacle === "unusable") && <HostText text={reason} />}
    </>
  );
}
