import { useId, useState } from "preact/hooks";
import type { Conversation } from "../../api/types";
import { ConversationName } from "../../ui/ConversationLink";
import { Pager } from "../../ui/Pager";
import { Pending } from "../../ui/states";
import { Search } from "../../ui/Toolbar";
import { useNameOf } from "./facts";
import { useConversationsText } from "./strings";
import { useConversations } from "./useConversations";
import "./conversations.css";

const PAGE_ROWS = 8;

interface Props {
  bot: string;
  chosen?: Conversation;
  isOffered?: (conversation: Conversation) => boolean;
  onChoose: (conversation: Conversation) => void;
}

/** Picks one of any number of conversations, by search. */
export function ConversationChoice({ bot, chosen, isOffered = () => true, onChoose }: Props) {
  const m = useConversationsText();
  const nameOf = useNameOf();
  const group = useId();
  const [search, setSearch] = useState("");
  const { resource, rows, pager } = useConversations(bot, search, PAGE_ROWS);
  const found = rows?.filter(isOffered) ?? [];
  // What would be confirmed stays in sight, whatever is searched for afterwards.
  const shown = chosen && !found.some(({ id }) => id === chosen.id) ? [chosen, ...found] : found;

  return (
    <div class="stack tight">
      {/* Enter after a search must not confirm the dialog with an earlier choice. */}
      <div class="toolbar" onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}>
        <Search label={m.search} value={search} onChange={setSearch} />
      </div>
      <div class="conversation-choices" role="radiogroup" aria-label={m.choices}>
        {shown.map((row) => (
          <label key={row.id} class="row">
            <input type="radio" name={group} checked={row.id === chosen?.id} onChange={() => onChoose(row)} />
            <span class="grow">
              <ConversationName id={row.id} name={nameOf(row)} />
            </span>
          </label>
        ))}
      </div>
      <Pending resource={resource} />
      {rows && found.length === 0 && <p class="muted">{m.noMatch}</p>}
      <Pager {...pager} />
    </div>
  );
}
