import { api } from "../../api";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";
import { useChatText } from "./strings";

export function DiscardDialog({ bot, onClose }: { bot: string; onClose: () => void }) {
  const m = useChatText();
  const action = useAction();
  const discard = () => api.command(bot, "discard-pending").then(onClose);

  return (
    <Dialog title={m.discardTitle} confirm={m.discard} danger action={action} onConfirm={discard} onClose={onClose}>
      <p>{m.discardHint}</p>
    </Dialog>
  );
}
