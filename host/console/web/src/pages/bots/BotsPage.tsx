import { useState } from "preact/hooks";
import type { HostPageProps } from "../../app/page-props";
import { useMessages } from "../../i18n";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { PageHeader } from "../../ui/PageHeader";
import { Empty } from "../../ui/states";
import { AddBotDialog } from "./AddBotDialog";
import { BotCard } from "./BotCard";
import { useBotsText } from "./strings";

export function BotsPage({ bots, current }: HostPageProps) {
  const m = useBotsText();
  const { pages, common } = useMessages();
  const [adding, setAdding] = useState(false);
  const [movedTo, setMovedTo] = useState<string>();
  return (
    <>
      <PageHeader title={pages.bots}>
        <button class="primary" onClick={() => setAdding(true)}>
          <Icon name="plus" /> {m.add}
        </button>
      </PageHeader>
      <div class="page-scroll stack">
        {movedTo && (
          <Notice tone="info" action={<button onClick={() => setMovedTo(undefined)}>{common.dismiss}</button>}>
            {m.moved} <code class="copyable">{movedTo}</code>
          </Notice>
        )}
        {bots.length === 0 && <Empty title={m.none} hint={m.noneHint} />}
        <div class="cards">
          {bots.map((bot) => (
            <BotCard key={bot.name} bot={bot} onRemoved={setMovedTo} />
          ))}
        </div>
      </div>
      {adding && (
        <AddBotDialog
          taken={bots.map(({ name }) => name)}
          usual={current?.provider?.name}
          onClose={() => setAdding(false)}
        />
      )}
    </>
  );
}
