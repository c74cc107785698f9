import { useState } from "preact/hooks";
import type { BotSummary } from "../../api/types";
import type { HostPageProps } from "../../app/page-props";
import { hostHref } from "../../app/route";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { freeName } from "../../lib/names";
import { useResource } from "../../lib/useResource";
import { pickedBot } from "../../ui/BotPicker";
import { PageHeader } from "../../ui/PageHeader";
import { Empty, Pending } from "../../ui/states";
import { providerApi, type Catalogue, type Provider } from "../providers/api";
import { templates, type Template } from "../providers/draft";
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
        {bot && catalogue.data && <Steps bot={bot} bots={props.bots} catalogue={catalogue.data} />}
      </div>
    </>
  );
}

function Steps({ bot, bots, catalogue }: { bot: string; bots: BotSummary[]; catalogue: Catalogue }) {
  const m = useFirstRunText();
  const words = useWords();
  const [chosen, setChosen] = useState<string>();
  const choices = templates(catalogue);
  const template = choices.find(({ name }) => name === chosen);
  const start = template && startFrom(template, catalogue.providers, bots);
  return (
    <div class="steps stack">
      <p class="muted">{m.intro(bot)}</p>
      <Step place={1} title={m.pick}>
        <div class="choices" role="radiogroup" aria-label={m.pick}>
          {choices.map(({ name, label }) => (
            <label key={name} class="row">
              <input type="radio" name="provider" checked={name === chosen} onChange={() => setChosen(name)} />
              {words.host(label)}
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

/** One that was saved before is carried on with, prices and all, unless a bot relies on it as it is. */
function startFrom({ name, settings }: Template, providers: Provider[], bots: BotSummary[]) {
  const isInUse = bots.some(({ provider }) => provider?.name === name || provider?.fallback === name);
  const saved = providers.find((provider) => provider.name === name);
  if (saved && !isInUse) return saved;
  const taken = providers.map((provider) => provider.name);
  return { name: freeName(name, taken, "-"), settings };
}
