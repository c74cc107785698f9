import type { Grant, World } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { ErrorNotice } from "../../ui/Notice";
import { PERSONA, worldApi } from "../worlds/api";
import { GrantText } from "../worlds/GrantList";
import { useMountAction } from "../worlds/useMountAction";
import { useWorldText } from "./strings";

export function RevocableGrant({ bot, world, grant }: { bot: string; world: World; grant: Grant }) {
  const m = useWorldText();
  const action = useMountAction(bot, world);
  const revoked = world.revoked.includes(grant.id);
  const unapproved = world.unapproved.includes(grant.id);
  return (
    <>
      <div class="row top">
        <p class={revoked ? "grow muted" : "grow"}>
          <GrantText grant={grant} /> {revoked && <Badge tone="warn">{m.revoked}</Badge>}
          {unapproved && <Badge tone="bad">{m.unapproved}</Badge>}
        </p>
        {/* A Persona cannot run without the grant of that name. */}
        {grant.id !== PERSONA && !unapproved && (
          <button
            aria-label={revoked ? m.giveBackGrant(grant.id) : m.revokeGrant(grant.id)}
            aria-busy={action.busy}
            title={m.grantHint}
            onClick={() => action.run(() => worldApi(bot, world.id).setGrant(grant.id, !revoked))}
          >
            {revoked ? m.giveBack : m.revoke}
          </button>
        )}
      </div>
      <ErrorNotice error={action.error} />
    </>
  );
}
