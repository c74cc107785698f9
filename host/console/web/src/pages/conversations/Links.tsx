import { useState } from "preact/hooks";
import { conversationApi } from "../../api/conversations";
import type { Conversation } from "../../api/types";
import { MAIN } from "../../app/conversation";
import { useAction } from "../../lib/useAction";
import { ConfirmButton } from "../../ui/Confirm";
import { ConversationLink } from "../../ui/ConversationLink";
import { Dialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { ConversationChoice } from "./ConversationChoice";
import { useConversationsText } from "./strings";

interface Props {
  bot: string;
  conversation: Conversation;
}

export function Links({ bot, conversation }: Props) {
  const m = useConversationsText().links;
  const [linking, setLinking] = useState(false);
  const { id, linkedTo, linked } = conversation;

  const row = (words: string, other: string, from: string, into: string) => (
    <li key={from} class="card-head">
      <span class="grow">
        {words} <ConversationLink bot={bot} id={other} />
      </span>
      <ConfirmButton
        label={m.unlinkOne(from)}
        title={m.unlinkTitle(from)}
        confirm={m.unlink}
        onConfirm={() => conversationApi(bot).unlink(from)}
      >
        <p>{m.unlinkHint(into)}</p>
      </ConfirmButton>
    </li>
  );

  return (
    <Section title={m.title}>
      <div class="card stack tight">
        <p class="muted">{id === MAIN ? m.mainHint : m.hint}</p>
        {(linkedTo ?? linked[0]) && (
          <ul class="bare stack tight">
            {linkedTo && row(m.goesTo, linkedTo, id, linkedTo)}
            {linked.map((from) => row(m.comesFrom, from, from, id))}
          </ul>
        )}
        {id !== MAIN && !linkedTo && (
          <div class="row">
            <button onClick={() => setLinking(true)}>{m.open}</button>
          </div>
        )}
      </div>
      {linking && <LinkDialog bot={bot} conversation={conversation} onClose={() => setLinking(false)} />}
    </Section>
  );
}

function LinkDialog({ bot, conversation: { id, linked }, onClose }: Props & { onClose: () => void }) {
  const m = useConversationsText().links;
  const action = useAction();
  const [into, setInto] = useState<Conversation>();
  const makesOwner = into?.id === MAIN;

  async function link() {
    if (into) await conversationApi(bot).link(id, into.id);
    onClose();
  }

  return (
    <Dialog
      title={m.dialog(id)}
      confirm={makesOwner ? m.makeOwner : m.link}
      danger={makesOwner}
      disabled={!into}
      action={action}
      onConfirm={link}
      onClose={onClose}
    >
      <p>{m.dialogHint}</p>
      <ConversationChoice
        bot={bot}
        chosen={into}
        isOffered={(other) => other.id !== id && !other.linkedTo && !linked.includes(other.id)}
        onChoose={setInto}
      />
      {into && (
        <Notice tone={makesOwner ? "bad" : "warn"} title={makesOwner ? m.ownerTitle : undefined}>
          {makesOwner ? m.ownerHint : m.guestHint}
        </Notice>
      )}
    </Dialog>
  );
}
