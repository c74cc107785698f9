import { useState } from "preact/hooks";
import type { Conversation } from "../../api/types";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";
import { Narrowing } from "../../ui/Toolbar";
import { ConversationChoice } from "../conversations/ConversationChoice";
import { useEventsText } from "./strings";

interface Props {
  bot: string;
  value: string;
  onChange: (value: string) => void;
}

export function ConversationFilter({ bot, value, onChange }: Props) {
  const m = useEventsText();
  const action = useAction();
  const [open, setOpen] = useState(false);
  const [chosen, setChosen] = useState<Conversation>();

  function show() {
    setOpen(false);
    onChange(chosen?.id ?? "");
    return Promise.resolve();
  }

  return (
    <>
      <button aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {value ? m.otherConversation : m.anyConversation}
      </button>
      {value && <Narrowing text={value} onDrop={() => onChange("")} />}
      {open && (
        <Dialog
          title={m.ofConversation}
          confirm={m.show}
          disabled={!chosen}
          action={action}
          onConfirm={show}
          onClose={() => setOpen(false)}
        >
          <ConversationChoice bot={bot} chosen={chosen} onChoose={setChosen} />
        </Dialog>
      )}
    </>
  );
}
