import { api } from "../api";
import type { Approval } from "../api/types";
import { Whose } from "../ui/ConversationLink";
import { Exact } from "../ui/Exact";
import { FileFacts, ProcessFacts, type Command } from "./ProcessFacts";
import { useInboxText } from "./strings";
import { TimeLeft } from "./TimeLeft";
import { useAnswer, type CardProps } from "./useAnswer";

export function ApprovalCard({ approval, ...card }: CardProps & { approval: Approval }) {
  const m = useInboxText();
  const { give, settled, busy } = useAnswer(card);
  const decide = (allow: boolean) => give(() => api.decide(card.bot, approval.id, allow));
  const command = approval.kind === "process" ? (JSON.parse(approval.arguments) as Command) : undefined;
  const Details = command?.files ? FileFacts : ProcessFacts;

  return (
    <article class="card stack tight" aria-label={approval.name}>
      <Whose bot={card.bot} id={approval.conversation} />
      <p>
        {m.kinds[command?.files ? "files" : approval.kind](approval.mount)}{" "}
        {approval.kind === "tool" && (
          <code>
            <Exact text={approval.name} />
          </code>
        )}
      </p>
      {command ? (
        <Details command={command} />
      ) : (
        <pre class="block">
          <Exact text={approval.arguments} />
        </pre>
      )}
      {/* Below the arguments, so that long ones are scrolled through on the way here. */}
      <div class="row wrap" aria-busy={busy}>
        <button class="primary" disabled={!settled} onClick={() => decide(true)}>
          {m.allow}
        </button>
        <button class="danger" onClick={() => decide(false)}>
          {m.refuse}
        </button>
        <TimeLeft until={approval.expires} words={m.refusedIn} />
      </div>
    </article>
  );
}
