import { useState } from "preact/hooks";
import type { HostPageProps } from "../../app/pages";
import { hostHref } from "../../app/route";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { pickedBot } from "../../ui/BotPicker";
import { PageHeader } from "../../ui/PageHeader";
import { Empty, Pending } from "../../ui/states";
import { providerApi, type Catalogue } from "../providers/api";
import { templates } from "../providers/draft";
import { Connect } from "./Connect";
import { Step } from "./Step";
import { useFirstRunText } from "./strings";
import "./first-run.css";

export function FirstRunPage(props: HostPageProps) {
  const m = useFirstRunText();
  const { pages } = useMessages();
  const catalogue = useResource(providerApi.list);
  const bot = pickedBot(props)?.name;
  return (
    <>
      <PageHeader title={pages.welcome} detail={bot} />
      <div class="page-scroll stack">
        <Pending resource={catalogue} />
        {!bot && (
          <Empty title={m.noBot}>
            <a class="button primary" href={hostHref("bots")}>
              {pages.bots}
            </a>
          </Empty>
        )}
        {bot && catalogue.data && <Steps bot={bot} catalogue={catalogue.data} />}
      </div>
    </>
  );
}

function Steps({ bot, catalogue }: { bot: string; catalogue: Catalogue }) {
  const m = useFirstRunText();
  const [chosen, setChosen] = useState<string>();
  const choices = templates(catalogue);
  // One that was saved before is carried on with, so that its prices and settings are not lost.
  const start = [...catalogue.providers, ...choices].find(({ name }) => name === chosen);
  return (
    <div class="steps stack">
      <p class="muted">{m.intro(bot)}</p>
      <Step place={1} title={m.pick}>
        <div class="choices" role="radiogroup" aria-label={m.pick}>
          {choices.map(({ name, label }) => (
            <label key={name} class="row">
              <input type="radio" name="provider" checked={name === chosen} onChange={() => setChosen(name)} />
              {label}
            </label>
          ))}
        </div>
      </Step>
      {start ? (
        <Connect key={chosen} bot={bot} start={start} providers={catalogue.providers} />
      ) : (
        <>
          <Step place={2} title={m.connect} />
          <Step place={3} title={m.hello} />
        </>
      )}
    </div>
  );
}
