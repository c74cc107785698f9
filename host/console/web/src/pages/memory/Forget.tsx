import { navigate } from "../../app/route";
import { useEdit } from "../../forms/useEdit";
import { ConfirmButton } from "../../ui/Confirm";
import { toast } from "../../ui/toast";
import { ProtectedWarning } from "../persona/ProtectedFile";
import { NO_FILE, useMemory } from "./api";
import { useMemoryText } from "./strings";

/** Erases a file with its history. */
export function Forget({ bot, path }: { bot: string; path: string }) {
  const m = useMemoryText();
  const memory = useMemory(bot);
  const draft = useEdit(memory.draftKey(path), { text: "", revision: NO_FILE }, (same) => Promise.resolve(same));

  async function forget() {
    const { leftovers } = await memory.forget(path);
    draft.discard();
    toast(leftovers.length > 0 ? m.mayRemain(leftovers) : m.forgotten);
    navigate(memory.href());
  }

  return (
    <ConfirmButton title={m.forgetTitle(path)} confirm={m.forget} onConfirm={forget}>
      <p>{m.forgetHint}</p>
      <ProtectedWarning bot={bot} path={path} />
      <p class="muted">{m.forgetLimit}</p>
    </ConfirmButton>
  );
}
