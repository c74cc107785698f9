import { conversationApi } from "../../api/conversations";
import type { Schemas } from "../../api/types";
import { MAIN } from "../../app/conversation";
import { hostHref, href, navigate } from "../../app/route";
import { useMessages } from "../../i18n";
import { number } from "../../lib/format";
import { conversationErased } from "../../lib/removals";
import { ConfirmButton } from "../../ui/Confirm";
import { ConversationLink } from "../../ui/ConversationLink";
import { Facts } from "../../ui/Facts";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Time } from "../../ui/Time";
import { toast } from "../../ui/toast";
import { costOf, Presence } from "./facts";
import { Links } from "./Links";
import { useConversationsText } from "./strings";

interface Props {
  bot: string;
  conversation: Schemas["ConversationDetail"];
}

export function Details({ bot, conversation }: Props) {
  const m = useConversationsText();
  const { pages } = useMessages();
  const { id, created, lastActivity, tokens, held } = conversation;
  const places = [
    [pages.events, href(bot, "events", [], { conversation: id })],
    [pages.usage, href(bot, "usage", [], { conversation: id })],
    [m.toolCalls, hostHref("diagnostics", ["tools"], { bot, conversation: id })],
    [m.log, hostHref("diagnostics", ["logs"], { bot, conversation: id })],
  ];

  return (
    <div class="page-scroll">
      <div class="stack narrow">
        <Section title={m.summary}>
          <div class="card stack tight">
            <Presence conversation={conversation} />
            <Facts
              items={[
                [m.id, <code class="copyable">{id}</code>],
                [m.created, created ? <Time ms={created} /> : null],
                [m.lastActivity, lastActivity ? <Time ms={lastActivity} /> : null],
                [m.cost, costOf(conversation)],
                [m.tokens, number(tokens)],
                ...Object.entries(m.held).map(([kind, name]): [string, string] => [
                  name,
                  number(held[kind as keyof typeof m.held]),
                ]),
              ]}
            />
            <div class="card-actions">
              {places.map(([name, address]) => (
                <a key={address} class="button" href={address}>
                  {name}
                </a>
              ))}
            </div>
          </div>
        </Section>
        <Links bot={bot} conversation={conversation} />
        <Data bot={bot} conversation={conversation} />
      </div>
    </div>
  );
}

function Data({ bot, conversation: { id, person } }: Props) {
  const m = useConversationsText().data;
  const others = person.filter((each) => each !== id);

  async function erase() {
    const { forgotten } = await conversationApi(bot).erase(id);
    forgotten.forEach((conversation) => conversationErased.emit({ bot, conversation }));
    toast(m.erased);
    navigate(href(bot, "conversations"));
  }

  return (
    <Section title={m.title}>
      <div class="card stack tight">
        <p class="muted">{id === MAIN ? m.mainHint : m.hint}</p>
        <div class="card-actions">
          <a class="button" href={conversationApi(bot).exportAddress(id)} download>
            <Icon name="download" /> {m.export}
          </a>
          {id !== MAIN && (
            <ConfirmButton title={m.eraseTitle(id)} confirm={m.erase} onConfirm={erase}>
              {others.length > 0 && (
                <Notice tone="warn" title={m.withLinked}>
                  {others.map((other) => (
                    <div key={other}>
                      <ConversationLink bot={bot} id={other} />
                    </div>
                  ))}
                </Notice>
              )}
              <Section title={m.goes} level={3}>
                <p>{m.whatGoes}</p>
              </Section>
              <Section title={m.stays} level={3}>
                <p>{m.whatStays}</p>
              </Section>
              <p class="muted">{m.comesBack}</p>
            </ConfirmButton>
          )}
        </div>
      </div>
    </Section>
  );
}
