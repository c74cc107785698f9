import type { Grant, Lamp, World } from "../../api/types";
import { href } from "../../app/route";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { Badge, Light, type Tone } from "../../ui/Badge";
import { HostText } from "../../ui/HostText";
import { PERSONA } from "./api";
import { useWorldsText } from "./strings";

const STATE_TONES: Record<World["state"], Tone> = {
  running: "good",
  restarting: "info",
  parked: "warn",
  failed: "bad",
};
const LAMP_TONES: Record<Lamp["state"], Tone> = { online: "good", loading: "info", error: "bad", offline: "neutral" };

export function worldHref(bot: string, id: string, ...rest: string[]): string {
  return id === PERSONA ? href(bot, "persona", rest) : href(bot, "worlds", [id, ...rest]);
}

export function countDenials({ incidents }: World): number {
  return incidents.reduce((sum, { kind, count }) => sum + (kind === "denial" ? count : 0), 0);
}

export function revokedGrants({ grants, revoked }: World): Grant[] {
  return grants.filter(({ id }) => revoked.includes(id));
}

export function WorldState({ world }: { world: World }) {
  const m = useWorldsText();
  const isRestricted = world.state === "running" && revokedGrants(world).length > 0;
  return (
    <>
      {isRestricted ? (
        <Badge tone="warn">{m.restricted}</Badge>
      ) : (
        <Badge tone={STATE_TONES[world.state]}>{m.states[world.state]}</Badge>
      )}
      {!world.visible && <Badge>{m.hidden}</Badge>}
    </>
  );
}

export function Lamps({ lamps }: { lamps: Lamp[] }) {
  const m = useWorldsText();
  const words = useWords();
  const { colon } = useMessages().common;
  if (lamps.length === 0) return null;
  return (
    <ul class="bare lamps" aria-label={m.lampList}>
      {lamps.map(({ label, state, hint }, index) => (
        <li key={index}>
          <Light tone={LAMP_TONES[state]}>
            <bdi>{words.label(label)}</bdi>
            {colon}
            {m.lamps[state]}
          </Light>
          {hint && (
            <small>
              {" · "}
              <HostText text={hint} />
            </small>
          )}
        </li>
      ))}
    </ul>
  );
}
