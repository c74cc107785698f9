import { Time } from "../../ui/Time";
import { Call, Delivery, Thought } from "./Activity";
import { Message } from "./Message";
import type { Row } from "./timeline";
import { useChatText } from "./strings";

export function Rows({ rows, bot }: { rows: Row[]; bot: string }) {
  const m = useChatText();

  function view(row: Row) {
    switch (row.kind) {
      case "message":
        return <Message key={row.key} row={row} bot={bot} />;
      case "call":
        return <Call key={row.key} row={row} />;
      case "delivery":
        return <Delivery key={row.key} row={row} />;
      case "thought":
      case "reasoning":
        return <Thought key={row.key} row={row} />;
      case "handoff":
      case "clear":
        return (
          <p key={row.key} class="divider">
            {m.boundaries[row.kind]} <Time ms={row.ms} />
          </p>
        );
    }
  }

  return <>{rows.map(view)}</>;
}
