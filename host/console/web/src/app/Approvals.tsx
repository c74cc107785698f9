import { useEffect, useState } from "preact/hooks";
import { api } from "../api";
import type { Approval } from "../api/types";
import { useMessages } from "../i18n";
import { messageOf } from "../lib/errors";
import { useAction } from "../lib/useAction";
import { useSettled } from "../lib/useSettled";
import { Exact } from "../ui/Exact";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { useApprovalText } from "../pages/chat/strings";

export function Approvals({ bot, approvals }: { bot: string; approvals: Approval[] }) {
  const m = useApprovalText();
  const common = useMessages().common;
  // Kept here, because a request that expired has left the list by the time its answer fails.
  const [failure, setFailure] = useState<string>();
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
      {approvals.length > 0 && (
        <section class="approvals stack tight" aria-label={m.title}>
          <strong class="row" role="alert">
            <Icon name="warning" /> {m.waiting(approvals.length)}
          </strong>
          {approvals.map((approval, place) => (
            <Question key={approval.id} bot={bot} approval={approval} place={place} onFailure={setFailure} />
          ))}
        </section>
      )}
    </>
  );
}

interface Props {
  bot: string;
  approval: Approval;
  place: number;
  onFailure: (text?: string) => void;
}

function Question({ bot, approval, place, onFailure }: Props) {
  const m = useApprovalText();
  const action = useAction();
  // When the one above goes, this one slides under the pointer.
  const settled = useSettled(String(place));

  function decide(allow: boolean) {
    onFailure(undefined);
    action.run(() => api.decide(bot, approval.id, allow).catch((error: unknown) => onFailure(messageOf(error))));
  }

  return (
    <article class="card stack tight" aria-label={approval.name}>
      <p>
        {m.kinds[approval.kind](approval.mount)}{" "}
        <code>
          <Exact text={approval.name} />
        </code>
      </p>
      <pre class="block">
        <Exact text={approval.arguments} />
      </pre>
      {/* Below the arguments, so that long ones are scrolled through on the way here. */}
      <div class="row wrap" aria-busy={action.busy}>
        <button class="primary" disabled={!settled} onClick={() => decide(true)}>
          {m.allow}
        </button>
        <button class="danger" onClick={() => decide(false)}>
          {m.refuse}
        </button>
        <TimeLeft until={approval.expires} />
      </div>
    </article>
  );
}

function TimeLeft({ until }: { until: number }) {
  const m = useApprovalText();
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <small role="timer">{m.timeLeft(Math.max(0, Math.floor((until - now) / 1000)))}</small>;
}
