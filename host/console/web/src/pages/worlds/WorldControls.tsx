import type { World } from "../../api/types";
import { href, navigate } from "../../app/route";
import type { Action } from "../../lib/useAction";
import { ConfirmButton } from "../../ui/Confirm";
import { toast } from "../../ui/toast";
import { PERSONA, worldApi } from "./api";
import { lastStop } from "./StopReport";
import { useWorldsText } from "./strings";

interface Props {
  bot: string;
  world: World;
  /** The caller shows its error. */
  action: Action;
}

export function WorldControls({ bot, world, action }: Props) {
  const m = useWorldsText();
  const { command, unmount } = worldApi(bot, world.id);
  const isWorld = world.id !== PERSONA;
  const restart = () => command("restart").then(() => toast(m.restarted(world.id)));

  async function leave() {
    lastStop.set({ ...(await unmount()), bot });
    navigate(href(bot, "worlds"));
  }

  return (
    <div class="toolbar" aria-busy={action.busy}>
      {isWorld && (
        <button title={m.hideHint} onClick={() => action.run(() => command(world.visible ? "hide" : "show"))}>
          {world.visible ? m.hide : m.show}
        </button>
      )}
      <button onClick={() => action.run(restart)}>{m.restart}</button>
      {world.canRollBack && (
        <ConfirmButton title={m.rollBackTitle(world.id)} confirm={m.rollBack} onConfirm={() => command("rollback")}>
          <p>{m.rollBackHint}</p>
        </ConfirmButton>
      )}
      {isWorld && (
        <ConfirmButton title={m.unmountTitle(world.id)} confirm={m.unmount} onConfirm={leave}>
          <p>{m.unmountHint}</p>
        </ConfirmButton>
      )}
    </div>
  );
}
