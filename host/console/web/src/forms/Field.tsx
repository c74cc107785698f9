import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { useMessages } from "../i18n";
import { Hint } from "../ui/Hint";

export interface Control {
  id: string;
  required?: boolean;
  "aria-describedby"?: string;
}

interface Props {
  label: string;
  hint?: string;
  required?: boolean;
  children: (control: Control) => ComponentChildren;
}

/** Ties a label and a hint to a control. The label alone is its accessible name. */
export function Field({ label, hint, required, children }: Props) {
  const m = useMessages();
  const id = useId();
  const hintId = `${id}-hint`;
  return (
    <div class="field">
      <div>
        <label for={id}>{label}</label> {required && <small aria-hidden="true">{m.form.required}</small>}
      </div>
      {children({ id, required, "aria-describedby": hint ? hintId : undefined })}
      {hint && (
        <small id={hintId}>
          <Hint text={hint} />
        </small>
      )}
    </div>
  );
}
