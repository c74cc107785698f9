import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../../api";
import { href, navigate } from "../../app/route";
import { Form } from "../../forms/Form";
import { useAction } from "../../lib/useAction";
import { TextField } from "../../ui/inputs";
import { ErrorNotice } from "../../ui/Notice";
import { providerApi, UNSAVED, type Provider, type Settings, type TestResult } from "../providers/api";
import { ConnectionFields } from "../providers/ConnectionFields";
import { draftOf, requestOf, type Draft } from "../providers/draft";
import { useProviderText } from "../providers/strings";
import { TestReport } from "../providers/TestReport";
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
  const [tested, setTested] = useState<{ draft: Draft; result: TestResult }>();
  const action = useAction();
  const result = tested?.draft === draft ? tested.result : undefined;
  const figures = providers.find(({ name }) => name === draft.name)?.figures;

  async function test() {
    const request = requestOf(draft, providers);
    const answer = await providerApi.save(draft.name, request, revision);
    setRevision(answer.providers.find(({ name }) => name === draft.name)?.revision ?? UNSAVED);
    // The key is on the host now, and has no reason to stay in the page.
    const saved = { ...draft, key: "", secret: request.settings.secret ?? "" };
    setDraft(saved);
    setTested({ draft: saved, result: await providerApi.test(draft.name, bot) });
  }

  return (
    <>
      <Step place={2} title={m.connect}>
        <Form class="stack" onSubmit={() => action.run(test)}>
          <ConnectionFields draft={draft} providers={providers} onChange={setDraft} />
          <ErrorNotice error={action.error} />
          {result && <TestReport result={result} />}
          <div class="row wrap">
            <button class={result ? undefined : "primary"} aria-busy={action.busy}>
              {action.busy ? testing : m.test}
            </button>
            <small>{testHint(bot)}</small>
          </div>
        </Form>
      </Step>
      <Step place={3} title={m.hello}>
        {result && figures && <Spending bot={bot} figures={figures} />}
        {result && <Hello bot={bot} provider={draft.name} />}
      </Step>
    </>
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
    await api.chat(bot, text);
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
