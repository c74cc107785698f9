import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { Hint } from "../ui/Hint";
import { useFormText } from "./strings";

export interface Control {
  id: string;
  required?: boolean;
  "aria-describedby"?: string;
}

interface Props {
  label: string;
  hint?: string;
  required?: boolean;
  /** Goes at the end of the label's line. */
  aside?: ComponentChildren;
  children: (control: Control) => ComponentChildren;
}

/** Ties a label and a hint to a control. The label alone is its accessible name. */
export function Field({ label, hint, required, aside, children }: Props) {
  const m = useFormText();
  const id = useId();
  const hintId = `${id}-hint`;
  return (
    <div class="field">
      <div>
        <label for={id}>{label}</label> {required && <small aria-hidden="true">{m.required}</small>}
        {aside}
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
