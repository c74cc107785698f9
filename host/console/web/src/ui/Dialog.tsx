import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { Form } from "../forms/Form";
import { useMessages } from "../i18n";
import type { Action } from "../lib/useAction";
import { useModal } from "../lib/useModal";
import { ErrorNotice } from "./Notice";

interface Props {
  title: string;
  confirm: string;
  danger?: boolean;
  disabled?: boolean;
  action: Action;
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal form, open while it is rendered. The browser traps focus and handles Escape. */
export function Dialog({ title, confirm, danger, disabled, action, onConfirm, onClose, children }: Props) {
  const m = useMessages();
  const titleId = useId();
  const ref = useModal();
  // An error is about what was sent. Not at once, which would undo a choice before its change event.
  const forgetError = () => action.error && setTimeout(action.reset);

  return (
    <dialog ref={ref} aria-labelledby={titleId} onCancel={onClose}>
      <Form onSubmit={() => action.run(onConfirm)} onInput={forgetError}>
        {/* Focus starts here, so that a long dialog is read from its top. */}
        <h2 id={titleId} tabIndex={-1} autofocus>
          {title}
        </h2>
        <div class="dialog-body stack">{children}</div>
        <div class="dialog-foot">
          <ErrorNotice error={action.error} />
          <button type="button" onClick={onClose}>
            {m.common.cancel}
          </button>
          <button class={danger ? "primary danger" : "primary"} disabled={disabled} aria-busy={action.busy}>
            {confirm}
          </button>
        </div>
      </Form>
    </dialog>
  );
}
