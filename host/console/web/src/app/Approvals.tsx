import { useState } from "preact/hooks";
import type { BotStatus } from "../api/types";
import { useMessages } from "../i18n";
import { PluginWords } from "../i18n/words";
import { ApprovalCard } from "../inbox/ApprovalCard";
import { QuestionCard } from "../inbox/QuestionCard";
import { useInboxText } from "../inbox/strings";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import "../inbox/inbox.css";

/** The approvals and questions that wait for the operator, above every page of the bot. */
export function Approvals({ bot: { name, approvals, questions, worlds } }: { bot: BotStatus }) {
  const m = useInboxText();
  const common = useMessages().common;
  const [failure, setFailure] = useState<string>();
  // A question can stay for days, so the list folds away. Anything new brings it back.
  const [putOff, setPutOff] = useState<string[]>([]);
  const ids = [...approvals.map(({ id }) => `a${id}`), ...questions.map(({ id }) => `q${id}`)];
  const isOpen = ids.some((id) => !putOff.includes(id));
  const card = (place: number) => ({ bot: name, place, onFailure: setFailure });

  return (
    <>
      {failure && (
        <Notice
          tone="bad"
          title={m.failed}
          action={<button onClick={() => setFailure(undefined)}>{common.dismiss}</button>}
        >
          {failure}
        </Notice>
      )}
      {ids.length > 0 && (
        <section class="approvals stack tight" aria-label={m.title}>
          <div class="row">
            <strong class="row inbox-count" role="alert">
              <Icon name="warning" /> {m.waiting(ids.length)}
            </strong>
            <span class="muted clip">{name}</span>
            <button class="link" aria-expanded={isOpen} onClick={() => setPutOff(isOpen ? ids : [])}>
              {isOpen ? m.hide : m.show}
            </button>
          </div>
          <div class="inbox-cards stack tight" hidden={!isOpen}>
            {approvals.map((approval, index) => (
              <PluginWords key={approval.id} plugin={worlds.find(({ id }) => id === approval.mount)?.plugin}>
                <ApprovalCard approval={approval} {...card(isOpen ? index : -1)} />
              </PluginWords>
            ))}
            {questions.map((question, index) => (
              <QuestionCard key={question.id} question={question} {...card(isOpen ? approvals.length + index : -1)} />
            ))}
          </div>
        </section>
      )}
    </>
  );
}
