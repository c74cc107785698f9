import { api } from "../../api";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";
import { useWorldsText } from "./strings";

export function RollBackDialog({ bot, world, onClose }: { bot: string; world: string; onClose: () => void }) {
  const m = useWorldsText();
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
