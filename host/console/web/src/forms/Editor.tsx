import type { ComponentChildren, Ref } from "preact";
import { ApiError } from "../api/http";
import { useMessages } from "../i18n";
import { useAction } from "../lib/useAction";
import { Badge } from "../ui/Badge";
import { ConfirmButton } from "../ui/Confirm";
import { ErrorNotice, Notice } from "../ui/Notice";
import { toast } from "../ui/toast";
import { Differences } from "./Differences";
import { useFormText } from "./strings";
import type { Edit } from "./useEdit";
import "./forms.css";

interface Props {
  label: string;
  edit: Edit;
  area?: Ref<HTMLTextAreaElement>;
  /** More buttons. */
  children?: ComponentChildren;
}

export function Editor({ label, edit, area, children }: Props) {
  const m = useFormText();
  const { common } = useMessages();
  const action = useAction();
  // The host's own advice is to redo the change, which is not needed here.
  const explain = (error: unknown) => {
    throw error instanceof ApiError && error.status === 409 ? new Error(m.refused) : error;
  };
  const run = (save: () => Promise<void>) => action.run(() => save().then(() => toast(common.saved), explain));
  const save = () => edit.dirty && run(edit.save);
  // A text area knows only \n.
  const lineEnd = /\r\n/.test(edit.stored.text) && !/(?<!\r)\n/.test(edit.stored.text) ? "\r\n" : "\n";

  return (
    <div class={edit.stale ? "editor stale stack tight" : "editor stack tight"}>
      <textarea
        ref={area}
        class="mono"
        aria-label={label}
        spellcheck={false}
        value={edit.text.replaceAll("\r\n", "\n")}
        onInput={(event) => edit.setText(event.currentTarget.value.replaceAll("\n", lineEnd))}
        onKeyDown={(event) => {
          if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
          event.preventDefault();
          save();
        }}
      />
      <div class="toolbar">
        <button class="primary" disabled={!edit.dirty} aria-busy={action.busy} onClick={save}>
          {common.save}
        </button>
        {edit.dirty && (
          <>
            <ConfirmButton
              title={m.discardTitle}
              confirm={m.discard}
              onConfirm={() => Promise.resolve().then(edit.discard)}
            >
              <p>{m.discardHint}</p>
            </ConfirmButton>
            <Badge tone="warn">{m.unsaved}</Badge>
          </>
        )}
        <span class="grow" />
        {children}
      </div>
      {edit.dirty && <ErrorNotice error={action.error} />}
      {edit.stale && (
        <>
          <Notice tone="warn" title={m.stale}>
            {m.staleHint}
          </Notice>
          <Differences before={edit.stored.text} after={edit.text} />
          <div class="row">
            <button class="danger" aria-busy={action.busy} onClick={() => run(edit.overwrite)}>
              {m.overwrite}
            </button>
          </div>
        </>
      )}
    </div>
  );
}
