import { useCallback, useEffect, useState } from "preact/hooks";
import { json, path, send } from "../../api/http";
import type { Schemas } from "../../api/types";
import { InConversation, useConversation } from "../../app/conversation";
import type { PageProps } from "../../app/page-props";
import { useWords } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { Records } from "../../request/Records";
import { useRequestText } from "../../request/strings";
import { ConfirmButton } from "../../ui/Confirm";
import { Whose } from "../../ui/ConversationLink";
import { Icon } from "../../ui/Icon";
import { Pending } from "../../ui/states";
import { Time } from "../../ui/Time";
import { tail } from "./LiveRound";
import { useChatText } from "./strings";

/** This conversation's forks that are running. One that has ended leaves its rounds in the timeline. */
export function Forks({ bot, stream }: Pick<PageProps, "bot" | "stream">) {
  // Kept here, because a fork's first words come before the status that lists it.
  const [texts, setTexts] = useState<Record<number, string>>({});
  const conversation = useConversation();
  const forks = bot.forks.filter((fork) => fork.conversation === conversation);
  const oldest = Math.min(...forks.map(({ id }) => id));

  useEffect(
    () =>
      stream.listen((message) => {
        if (message.type !== "fork-text" && message.type !== "fork-round-ended") return;
        setTexts((old) => {
          const before = old[message.fork] ?? "";
          const text = message.type === "fork-text" ? before + message.text : `${before.trimEnd()}\n`;
          return { ...old, [message.fork]: tail(text) };
        });
      }),
    [stream],
  );

  // Ids only rise while the host runs, so the forks below the oldest are over.
  useEffect(() => {
    setTexts((old) => Object.fromEntries(Object.entries(old).filter(([id]) => Number(id) >= oldest)));
  }, [oldest]);

  return (
    <>
      {forks.map((fork) => (
        <Fork key={fork.id} bot={bot.name} fork={fork} text={texts[fork.id]?.trim()} />
      ))}
    </>
  );
}

export function Fork({ bot, fork, text }: { bot: string; fork: Schemas["ForkStatus"]; text?: string }) {
  const m = useChatText();
  const round = useRequestText().round(fork.round);
  const [open, setOpen] = useState(false);
  const words = useWords();
  const isElsewhere = useConversation() !== fork.conversation;
  const name = m.fork(words.message(fork.label));
  const route = path`/bots/${bot}/forks/${String(fork.id)}`;

  return (
    <div class="live fork" data-kind="fork" role="group" aria-label={name}>
      <div class="row wrap">
        <Icon name="fork" />
        <b>{name}</b>
        <span class="grow fork-facts">
          {round} · <Time ms={fork.since} />
        </span>
        <span class="row">
          <button aria-expanded={open} onClick={() => setOpen(!open)}>
            {m.context}
          </button>
          <ConfirmButton title={m.endForkTitle} confirm={m.endFork} onConfirm={() => send("DELETE", route)}>
            <p>{m.endForkHint}</p>
          </ConfirmButton>
        </span>
      </div>
      {isElsewhere && <Whose bot={bot} id={fork.conversation} />}
      <InConversation.Provider value={fork.conversation}>
        {open && <ForkContext bot={bot} route={route} />}
      </InConversation.Provider>
      {text && <p class="plain">{text}</p>}
    </div>
  );
}

function ForkContext({ bot, route }: { bot: string; route: string }) {
  const context = useResource(
    useCallback((signal: AbortSignal) => json<Schemas["ForkContext"]>("GET", route, { signal }), [route]),
  );
  return context.data ? <Records bot={bot} records={context.data.records} /> : <Pending resource={context} />;
}
