import { useState } from "preact/hooks";
import { api } from "../../api";
import type { Lamp, World, WorldCommand } from "../../api/types";
import { useAction } from "../../lib/useAction";
import { Badge, Light, type Tone } from "../../ui/Badge";
import { ErrorNotice } from "../../ui/Notice";
import { Incidents } from "./Incidents";
import { RevocableGrant } from "./RevocableGrant";
import { RollBackDialog } from "./RollBackDialog";
import { TryableTool } from "./TryableTool";
import { WaitingUpdate } from "./WaitingUpdate";
import { useWorldsText } from "./strings";

const STATE_TONES: Record<World["state"], Tone> = {
  running: "good",
  restarting: "info",
  parked: "warn",
  failed: "bad",
};
const LAMP_TONES: Record<Lamp["state"], Tone> = { online: "good", loading: "info", error: "bad", offline: "neutral" };

export function WorldCard({ bot, world, onUnmount }: { bot: string; world: World; onUnmount: () => void }) {
  const m = useWorldsText();
  const action = useAction();
  const [rollingBack, setRollingBack] = useState(false);
  const command = (name: WorldCommand) => action.run(() => api.worldCommand(bot, world.id, name));

  return (
    <article class="card stack tight" aria-label={world.id}>
      <div class="card-head">
        <div class="row wrap grow">
          <h3>{world.id}</h3>
          <small>
            {world.plugin !== world.id && world.plugin} {world.version}
          </small>
          <Badge tone={STATE_TONES[world.state]}>{m.states[world.state]}</Badge>
          {!world.visible && <Badge>{m.hidden}</Badge>}
        </div>
        <div class="row wrap" aria-busy={action.busy}>
          <button onClick={() => command(world.visible ? "hide" : "show")}>{world.visible ? m.hide : m.show}</button>
          <button onClick={() => command("restart")}>{m.restart}</button>
          {world.canRollBack && <button onClick={() => setRollingBack(true)}>{m.rollBack}</button>}
          <button class="danger" onClick={onUnmount}>
            {m.unmount}
          </button>
        </div>
      </div>
      <ErrorNotice error={action.error} />
      <ErrorNotice error={world.error} />
      {world.update && <WaitingUpdate key={world.update.digest} bot={bot} world={world} update={world.update} />}
      {world.drifted && <small>{m.drifted}</small>}
      {world.lamps.map(({ label, state, hint }, index) => (
        <p key={index}>
          <Light tone={LAMP_TONES[state]}>
            {label}: {m.lamps[state]}
          </Light>{" "}
          <small>{hint}</small>
        </p>
      ))}
      <dl class="facts">
        {world.hookPath && (
          <>
            <dt>{m.hook}</dt>
            <dd>
              <code class="copyable">{location.origin + world.hookPath}</code>
            </dd>
          </>
        )}
        {world.grants.length > 0 && (
          <>
            <dt>{m.grants}</dt>
            <dd class="stack tight">
              {world.grants.map((grant) => (
                <RevocableGrant key={grant.id} bot={bot} world={world} grant={grant} />
              ))}
            </dd>
          </>
        )}
        {world.incidents.length > 0 && (
          <>
            <dt>{m.incidents}</dt>
            <dd>
              <Incidents incidents={world.incidents} />
            </dd>
          </>
        )}
        <dt>{m.tools}</dt>
        <dd class="stack tight">
          {world.tools.length === 0 && <span class="muted">{m.noTools}</span>}
          {world.tools.map((tool) => (
            <TryableTool key={tool.name} bot={bot} world={world.id} tool={tool} />
          ))}
        </dd>
      </dl>
      {rollingBack && <RollBackDialog bot={bot} world={world.id} onClose={() => setRollingBack(false)} />}
    </article>
  );
}
