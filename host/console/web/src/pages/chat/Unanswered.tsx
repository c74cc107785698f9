import { useState } from "preact/hooks";
import { path, send } from "../../api/http";
import type { BotEvent, BotStatus } from "../../api/types";
import { useConversation } from "../../app/conversation";
import { useAction } from "../../lib/useAction";
import { ownText } from "../../ui/Attachments";
import { ErrorNotice } from "../../ui/Notice";
import { outboxOf } from "./outbox";
import type { Row } from "./rows";
import { useChatText } from "./strings";

/** The operator's last line, if its turn ended early and the bot will not come back to it by itself. */
function leftLine({ phase, lastTurn, retryAt, alarms }: BotStatus, rows: Row[]): BotEvent | undefined {
  const isLeft = lastTurn?.outcome === "stopped" || (lastTurn?.outcome === "failed" && !retryAt && alarms.length === 0);
  const last = rows.findLast((row) => row.kind === "message");
  const wasRead = last?.fromOperator && last.event.delivery === "delivered";
  return phase === "idle" && isLeft && wasRead ? last.event : undefined;
}

export function Unanswered({ bot, rows }: { bot: BotStatus; rows: Row[] }) {
  const m = useChatText();
  const action = useAction();
  const conversation = useConversation();
  const line = leftLine(bot, rows);
  const [sentAgain, setSentAgain] = useState<number>();
  if (!line || line.cursor === sentAgain) return null;

  async function sendAgain(event: BotEvent) {
    const images = (event.blobs ?? []).map(async ({ handle, name, mime }) => {
      const response = await send("GET", path`/bots/${bot.name}/attachments/${handle}`);
      return new File([await response.blob()], name ?? "", { type: mime });
    });
    outboxOf(bot.name, conversation).send({ text: ownText(event), images: await Promise.all(images) });
    setSentAgain(event.cursor);
  }

  return (
    <>
      <p class="row unanswered">
        <small>{m.unanswered}</small>
        <button aria-busy={action.busy} onClick={() => action.run(() => sendAgain(line))}>
          {m.sendAgain}
        </button>
      </p>
      <ErrorNotice error={action.error} />
    </>
  );
}
