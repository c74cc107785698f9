import { useState } from "preact/hooks";
import type { World } from "../../api/types";
import { useAction } from "../../lib/useAction";
import { Confirm } from "../../ui/Confirm";
import { ErrorNotice } from "../../ui/Notice";
import { worldApi } from "../worlds/api";
import { useGuestText } from "../worlds/guest-strings";
import { exposed, GuestAccess, GuestWarning, type Guests as Choice } from "../worlds/GuestAccess";
import { servingVersion } from "./mount";
import { announceSave } from "./SaveBar";

/** Shows the choice that the host reports. One that exposes something waits for a confirmation. */
export function Guests({ bot, world }: { bot: string; world: World }) {
  const m = useGuestText();
  const action = useAction();
  const [asking, setAsking] = useState<{ value: Choice }>();
  const facts = { keepsRooms: world.keepsRooms, grants: world.grants.filter(({ id }) => !world.revoked.includes(id)) };
  const save = (guests: Choice) =>
    worldApi(bot, world.id)
      .mount({ ...servingVersion(world), guests })
      .then(announceSave);
  const choose = (value: Choice) =>
    exposed({ ...facts, value }).length > 0 ? setAsking({ value }) : action.run(() => save(value));

  return (
    <div class="card stack tight">
      <GuestAccess {...facts} value={world.guests ?? null} onChange={choose} />
      <ErrorNotice error={action.error} />
      {asking && (
        <Confirm
          title={m.confirmTitle(world.id)}
          confirm={m.confirm}
          onConfirm={() => save(asking.value)}
          onClose={() => setAsking(undefined)}
        >
          <GuestWarning {...facts} {...asking} />
        </Confirm>
      )}
    </div>
  );
}
