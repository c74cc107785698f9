import type { World } from "../../api/types";
import { useLabelled } from "../../forms/labels";
import { shapeOf } from "../../forms/shape";
import { Notice } from "../../ui/Notice";
import { HostText } from "../../ui/HostText";
import { GrantList } from "./GrantList";
import { revokedGrants, worldHref } from "./status";
import { useWorldsText } from "./strings";
import { WaitingUpdate } from "./WaitingUpdate";

interface Props {
  bot: string;
  world: World;
}

/** Whatever keeps a mount from serving as it should. */
export function WorldTrouble({ bot, world }: Props) {
  const m = useWorldsText();
  return (
    <>
      <WorldError bot={bot} world={world} />
      <Revoked bot={bot} world={world} />
      {world.update && <WaitingUpdate key={world.update.digest} bot={bot} world={world} update={world.update} />}
      {world.drifted && <small>{m.drifted}</small>}
    </>
  );
}

/** With the way to where it is mended, unless that is the page on screen. */
export function WorldError({ bot, world }: Props) {
  const m = useWorldsText();
  const error = useLabelled(shapeOf(world.settingsSchema))(world.error);
  if (!error) return null;
  const isUnapproved = world.unapproved.length > 0;
  const hasCrashed = world.state === "parked" || world.state === "restarting";
  const [words, ...part] = isUnapproved ? [m.toReview] : hasCrashed ? [m.toLog, "logs"] : [m.toSettings, "settings"];
  const cure = worldHref(bot, world.id, ...part);
  return (
    <Notice tone="bad">
      <HostText text={isUnapproved ? m.unapproved : error} />
      {location.hash !== cure && (
        <p>
          <a href={cure}>{words}</a>
        </p>
      )}
    </Notice>
  );
}

function Revoked({ bot, world }: Props) {
  const m = useWorldsText();
  const grants = revokedGrants(world);
  if (grants.length === 0) return null;
  return (
    <Notice tone="warn" title={grants.some(({ id }) => id.startsWith("inbound")) ? m.hookClosed : m.runsWithout}>
      <GrantList grants={grants} />
      <a href={worldHref(bot, world.id, "access")}>{m.toAccess}</a>
    </Notice>
  );
}
