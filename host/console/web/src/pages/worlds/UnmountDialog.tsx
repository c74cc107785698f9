import { api } from "../../api";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";
import { useWorldsText } from "./strings";

interface Props {
  bot: string;
  world: string;
  onFailure: (text: string) => void;
  onClose: () => void;
}

export function UnmountDialog({ bot, world, onFailure, onClose }: Props) {
  const m = useWorldsText();
  const action = useAction();

  async function unmount() {
    const { failure } = await api.unmount(bot, world);
    if (failure) onFailure(failure);
    onClose();
  }

  return (
    <Dialog
      title={m.unmountTitle(world)}
      confirm={m.unmount}
      danger
      action={action}
      onConfirm={unmount}
      onClose={onClose}
    >
      <p>{m.unmountHint}</p>
    </Dialog>
  );
}
