import type { PluginUpdate, World } from "../../api/types";
import { useAction } from "../../lib/useAction";
import { useSettled } from "../../lib/useSettled";
import { HostText } from "../../ui/HostText";
import { ErrorNotice } from "../../ui/Notice";
import { worldApi } from "./api";
import { GrantList } from "./GrantList";
import { useWorldsText } from "./strings";

export function WaitingUpdate({ bot, world, update }: { bot: string; world: World; update: PluginUpdate }) {
  const m = useWorldsText();
  const action = useAction();
  const { digest, version, reason, grants } = update;
  const settled = useSettled(digest ?? "");
  const approve = grants.length > 0;
  const upgrade = () =>
    worldApi(bot, world.id).mount({ plugin: world.plugin, approve, digest, revision: world.revision });

  return (
    <section class="requested stack tight" aria-label={m.update}>
      <div class="row wrap">
        <strong>{m.update}</strong>
        <small>{version}</small>
      </div>
      <p>
        <HostText text={reason} />
      </p>
      {approve && (
        <>
          <p class="caption">{m.newGrants}</p>
          <GrantList grants={grants} />
        </>
      )}
      <ErrorNotice error={action.error} />
      {/* Without a digest, the request would cover whatever file is there when it arrives. */}
      {digest && (
        <div class="row">
          <button class="primary" disabled={!settled} aria-busy={action.busy} onClick={() => action.run(upgrade)}>
            {approve ? m.approveUpgrade : m.upgrade}
          </button>
        </div>
      )}
    </section>
  );
}
