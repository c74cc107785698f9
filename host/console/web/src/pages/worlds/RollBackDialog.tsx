import { api } from "../../api";
import { useMessages } from "../../i18n";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";

export function RollBackDialog({ bot, world, onClose }: { bot: string; world: string; onClose: () => void }) {
  const m = useMessages().worlds;
  const action = useAction();
  return (
    <Dialog
      title={m.rollBackTitle(world)}
      confirm={m.rollBack}
      danger
      action={action}
      onConfirm={() => api.worldCommand(bot, world, "rollback").then(onClose)}
      onClose={onClose}
    >
      <p>{m.rollBackHint}</p>
    </Dialog>
  );
}
