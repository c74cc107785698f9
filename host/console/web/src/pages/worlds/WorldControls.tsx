import type { World } from "../../api/types";
import { href, navigate } from "../../app/route";
import type { Action } from "../../lib/useAction";
import { ConfirmButton } from "../../ui/Confirm";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { useWorldText } from "../world/strings";
import { PERSONA, worldApi } from "./api";
import { KeptFacts, useKept } from "./Kept";
import { useKeptText } from "./kept-strings";
import { RollBack } from "./RollBack";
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
      {world.canRollBack && <RollBack bot={bot} world={world} />}
      {isWorld && (
        <ConfirmButton title={m.unmountTitle(world.id)} confirm={m.unmount} onConfirm={leave}>
          <UnmountFate bot={bot} world={world} />
        </ConfirmButton>
      )}
    </div>
  );
}

function UnmountFate({ bot, world }: { bot: string; world: World }) {
  const m = useKeptText();
  const { policies, otherTools } = useWorldText();
  const kept = useKept(bot, world.id, world.plugin);
  const restrictions = [...Object.entries(world.policies), [otherTools, world.defaultPolicy] as const]
    .filter(([, policy]) => policy !== "allow")
    .map(([tool, policy]) => `${tool}: ${policies[policy]}`);
  return (
    <>
      <Section level={3} title={m.goes}>
        <p>{m.goesHint}</p>
        {world.secretsSet.length > 0 && <p>{m.secrets(world.secretsSet.join(", "))}</p>}
        {restrictions.length > 0 && <Notice tone="warn">{m.policiesGo(restrictions.join(", "))}</Notice>}
      </Section>
      <Section level={3} title={m.stays}>
        <p>{m.staysHint}</p>
        <Pending resource={kept} />
        {kept.data && <KeptFacts kept={kept.data} />}
      </Section>
    </>
  );
}
