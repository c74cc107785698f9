import { useMemo } from "preact/hooks";
import { Time } from "../../ui/Time";
import { Call, Delivery, Round, Thought } from "./Activity";
import { Message, Unsent } from "./Message";
import type { Row } from "./rows";
import { useChatText } from "./strings";

export function RowList({ rows, bot }: { rows: Row[]; bot: string }) {
  const m = useChatText();

  // The status changes far more often than the rows do.
  const views = useMemo(
    () =>
      rows.map((row) => {
        switch (row.kind) {
          case "message":
            return <Message key={row.key} row={row} bot={bot} />;
          case "unsent":
            return <Unsent key={row.key} row={row} bot={bot} />;
          case "call":
            return <Call key={row.key} row={row} bot={bot} />;
          case "delivery":
            return <Delivery key={row.key} row={row} bot={bot} />;
          case "round":
            return <Round key={row.key} row={row} />;
          case "thought":
          case "reasoning":
            return <Thought key={row.key} row={row} />;
          case "handoff":
          case "clear":
          case "stop":
            return (
              <p key={row.key} class="divider">
                {m.boundaries[row.kind]} <Time ms={row.ms} />
              </p>
            );
        }
      }),
    [rows, bot, m],
  );

  return (
    <div class="rows" role="log" aria-label={m.conversation}>
      {views}
    </div>
  );
}
