// The buttons that a plugin declares: its actions, and those that clear its stored data.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { JsonObject } from "../../api/types";
import { useFormAction } from "../../forms/labels";
import { SchemaForm } from "../../forms/SchemaForm";
import { blankObject, hasFields, shapeOf } from "../../forms/shape";
import { useMessages } from "../../i18n";
import { useWords } from "../../i18n/words";
import { useAction } from "../../lib/useAction";
import { Dialog } from "../../ui/Dialog";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { worldApi, type Page } from "../worlds/api";
import { useWorldText } from "./strings";

interface Place {
  bot: string;
  id: string;
}

export function Actions({ bot, id, actions }: Place & Pick<Page, "actions">) {
  const m = useWorldText();
  const words = useWords();
  if (actions.length === 0) return null;
  return (
    <Section title={m.actions}>
      <ul class="bare card divided">
        {actions.map(({ key, label, description, parameters, dangerous }) => (
          <Deed
            key={key}
            button={words.label(label) || key}
            title={words.label(label) || key}
            parameters={parameters}
            dangerous={dangerous}
            perform={(values) => worldApi(bot, id).act(key, values)}
          >
            <p class="muted plain">{words.label(description)}</p>
          </Deed>
        ))}
      </ul>
    </Section>
  );
}

export function Storage({ bot, id, items }: Place & { items: Page["storage"] }) {
  const m = useWorldText();
  const words = useWords();
  if (items.length === 0) return null;
  return (
    <Section title={m.storage}>
      <ul class="bare card divided">
        {items.map(({ key, label, size, note, dangerous }) => (
          <Deed
            key={key}
            button={m.clear}
            label={m.clearItem(words.label(label))}
            title={m.clearTitle(words.label(label))}
            dangerous={dangerous}
            perform={() => worldApi(bot, id).clear(key)}
          >
            <p>
              <strong>{words.label(label)}</strong> <small>{words.label(size)}</small>
            </p>
            <p class="muted plain">{words.label(note)}</p>
          </Deed>
        ))}
      </ul>
    </Section>
  );
}

interface DeedProps {
  button: string;
  label?: string;
  title: string;
  parameters?: unknown;
  dangerous: boolean;
  perform: (values: JsonObject) => Promise<{ text: string }>;
  children: ComponentChildren;
}

/** A row with a button. It asks first if there is a form to fill in or a danger, and keeps the plugin's answer. */
function Deed({ button, label, title, parameters, dangerous, perform, children }: DeedProps) {
  const m = useWorldText();
  const { common } = useMessages();
  const words = useWords();
  const direct = useAction();
  const [asking, setAsking] = useState(false);
  const [said, setSaid] = useState<string>();
  const asksFirst = dangerous || hasFields(shapeOf(parameters));

  async function run(values: JsonObject) {
    setSaid(undefined);
    setSaid((await perform(values)).text || m.done);
    setAsking(false);
  }

  return (
    <li class="stack tight">
      <div class="deed">
        <div class="grow">{children}</div>
        <button
          class={dangerous ? "danger" : undefined}
          aria-label={label}
          aria-busy={direct.busy}
          onClick={() => (asksFirst ? setAsking(true) : direct.run(() => run({})))}
        >
          {button}
        </button>
      </div>
      <ErrorNotice error={direct.error} />
      {said && (
        <p class="said plain" role="status" aria-label={common.result}>
          {words.message(said)}
        </p>
      )}
      {asking && (
        <DeedDialog {...{ title, button, parameters, dangerous, run }} onClose={() => setAsking(false)}>
          {children}
        </DeedDialog>
      )}
    </li>
  );
}

type DialogProps = Omit<DeedProps, "perform"> & { run: (values: JsonObject) => Promise<void>; onClose: () => void };

function DeedDialog({ title, button, parameters, dangerous, run, onClose, children }: DialogProps) {
  const m = useWorldText();
  const shape = shapeOf(parameters);
  const action = useFormAction(shape);
  const [values, setValues] = useState(() => blankObject(shape));
  return (
    <Dialog
      title={title}
      confirm={button}
      danger={dangerous}
      action={action}
      onConfirm={() => run(values)}
      onClose={onClose}
    >
      <div>{children}</div>
      {dangerous && <Notice tone="warn">{m.dangerous}</Notice>}
      <SchemaForm shape={shape} value={values} onChange={setValues} />
    </Dialog>
  );
}
