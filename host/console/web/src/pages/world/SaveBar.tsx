import type { ComponentChildren } from "preact";
import type { World } from "../../api/types";
import { useFormText } from "../../forms/strings";
import { t, useMessages } from "../../i18n";
import type { Action } from "../../lib/useAction";
import { Badge } from "../../ui/Badge";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { toast } from "../../ui/toast";
import { useWorldText } from "./strings";

interface Props {
  action: Action;
  dirty: boolean;
  stale: boolean;
  onDiscard: () => void;
  onOverwrite: () => Promise<void>;
  /** Goes at the far end of the buttons' line. */
  children?: ComponentChildren;
}

export function announceSave({ error }: World): void {
  if (error) toast(useWorldText.now().savedInTrouble, "bad");
  else toast(t().common.saved);
}

/** Ends a form that changes a mount. */
export function SaveBar({ action, dirty, stale, onDiscard, onOverwrite, children }: Props) {
  const m = useWorldText();
  const form = useFormText();
  const { common } = useMessages();
  return (
    <div class="save-bar stack tight">
      {stale && !action.busy && (
        <Notice
          tone="warn"
          action={
            <button type="button" onClick={() => action.run(onOverwrite)}>
              {m.saveOver}
            </button>
          }
        >
          {m.settingsStale}
        </Notice>
      )}
      <ErrorNotice error={dirty ? action.error : undefined} />
      <div class="toolbar">
        <button class="primary" disabled={!dirty || stale} aria-busy={action.busy}>
          {common.save}
        </button>
        {dirty && (
          <>
            <button type="button" onClick={onDiscard}>
              {form.discard}
            </button>
            <Badge tone="warn">{form.unsaved}</Badge>
          </>
        )}
        <span class="grow" />
        {children}
      </div>
    </div>
  );
}
