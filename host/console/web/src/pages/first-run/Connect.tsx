import { useEffect, useRef, useState } from "preact/hooks";
import { MAIN } from "../../app/conversation";
import { href, navigate } from "../../app/route";
import { SettingNames } from "../../app/SettingNames";
import { Form } from "../../forms/Form";
import { useMessages } from "../../i18n";
import { useAction } from "../../lib/useAction";
import { TextField } from "../../ui/inputs";
import { ErrorNotice } from "../../ui/Notice";
import { outboxOf } from "../chat/outbox";
import { providerApi, UNSAVED, type Provider, type Settings, type TestResult } from "../providers/api";
import { ConnectionFields } from "../providers/ConnectionFields";
import { draftOf, requestOf, type Draft } from "../providers/draft";
import { useProviderText } from "../providers/strings";
import { TestReport } from "../providers/TestReport";
import { useTest } from "../providers/useTest";
import { Spending } from "./Spending";
import { Step } from "./Step";
import { useFirstRunText } from "./strings";

interface Props {
  bot: string;
  start: { name: string; settings: Settings; revision?: string };
  providers: Provider[];
}

export function Connect({ bot, start, providers }: Props) {
  const m = useFirstRunText();
  const { testHint, testing } = useProviderText();
  const [draft, setDraft] = useState(() => draftOf(start));
  const [revision, setRevision] = useState(start.revision ?? UNSAVED);
  const [tested, setTested] = useState<{ draft: Draft; result?: TestResult }>();
  const action = useAction();
  const probe = useTest();
  const { cancel } = useMessages().common;
  const result = tested?.draft === draft ? tested.result : undefined;
  const figures = providers.find(({ name }) => name === draft.name)?.figures;

  async function test() {
    const request = requestOf(draft, providers);
    const answer = await providerApi.save(draft.name, request, revision);
    setRevision(answer.providers.find(({ name }) => name === draft.name)?.revision ?? UNSAVED);
    // The key is on the host now, and has no reason to stay in the page.
    const saved = { ...draft, key: "", secret: request.settings.secret ?? "" };
    setDraft(saved);
    setTested({ draft: saved, result: await probe.run(draft.name, bot) });
  }

  function change(changed: Draft) {
    setDraft(changed);
    action.reset();
  }

  return (
    <SettingNames>
      <Step place={2} title={m.connect}>
        <Form class="stack" onSubmit={() => action.run(test)}>
          <ConnectionFields draft={draft} providers={providers} onChange={change} />
          <ErrorNotice error={action.error} />
          {result && <TestReport result={result} />}
          <div class="row wrap">
            <button class={result ? undefined : "primary"} aria-busy={action.busy}>
              {action.busy ? testing : m.test}
            </button>
            {action.busy && (
              <button type="button" onClick={probe.cancel}>
                {cancel}
              </button>
            )}
            <small>{testHint(bot)}</small>
          </div>
        </Form>
      </Step>
      <Step place={3} title={m.hello}>
        {result && figures && <Spending bot={bot} provider={draft.name} figures={figures} />}
        {result && <Hello bot={bot} provider={draft.name} />}
      </Step>
    </SettingNames>
  );
}

function Hello({ bot, provider }: { bot: string; provider: string }) {
  const m = useFirstRunText();
  const [text, setText] = useState(m.greeting);
  const action = useAction();
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => button.current?.scrollIntoView({ block: "nearest" }), []);

  async function greet() {
    await providerApi.choose(bot, provider);
    outboxOf(bot, MAIN).send({ text, images: [] });
    navigate(href(bot, "chat"));
  }

  return (
    <Form class="stack" onSubmit={() => action.run(greet)}>
      <TextField label={m.firstMessage} required value={text} onChange={setText} />
      <ErrorNotice error={action.error} />
      <div class="row">
        <button ref={button} class="primary" aria-busy={action.busy}>
          {m.send(provider)}
        </button>
      </div>
    </Form>
  );
}
