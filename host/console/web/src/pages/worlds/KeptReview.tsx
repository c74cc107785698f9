import { useState } from "preact/hooks";
import { useMessages } from "../../i18n";
import { useAction } from "../../lib/useAction";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import type { Kept } from "./api";
import { KeptFacts } from "./Kept";
import { useKeptText } from "./kept-strings";

/** In the review of a mount. It asks in place before it deletes, since that dialog is a form already. */
export function KeptReview({ kept, onForget }: { kept: Kept; onForget?: () => Promise<void> }) {
  const m = useKeptText();
  const { common } = useMessages();
  const action = useAction();
  const [asking, setAsking] = useState(false);
  return (
    <Section level={3} title={m.title}>
      <div class="requested stack tight">
        <p>{m.hint}</p>
        <KeptFacts kept={kept} />
        {asking && <Notice tone="warn">{m.forgetHint}</Notice>}
        <ErrorNotice error={action.error} />
        {onForget && (
          <div class="toolbar">
            <button type="button" onClick={() => setAsking(!asking)}>
              {asking ? common.cancel : m.forget}
            </button>
            {asking && (
              <button type="button" class="danger" aria-busy={action.busy} onClick={() => action.run(onForget)}>
                {m.forgetConfirm}
              </button>
            )}
          </div>
        )}
      </div>
    </Section>
  );
}
