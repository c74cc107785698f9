import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../lib/useAction";
import { Dialog } from "./Dialog";

interface Props {
  title: string;
  confirm: string;
  onConfirm: () => Promise<unknown>;
  /** What will be lost. */
  children: ComponentChildren;
}

/** Asks before a destructive act. It closes when the act has worked, and shows the error otherwise. */
export function Confirm({ onConfirm, onClose, children, ...words }: Props & { onClose: () => void }) {
  const action = useAction();
  return (
    <Dialog {...words} danger action={action} onConfirm={() => onConfirm().then(onClose)} onClose={onClose}>
      <div class="stack tight">{children}</div>
    </Dialog>
  );
}

/** A button that opens a `Confirm`. `label` tells it from its like in other rows. */
export function ConfirmButton({ text, label, ...dialog }: Props & { text?: string; label?: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="danger" aria-label={label} onClick={() => setOpen(true)}>
        {text ?? dialog.confirm}
      </button>
      {open && <Confirm {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
