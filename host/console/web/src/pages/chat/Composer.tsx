import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../../api";
import { Form } from "../../forms/Form";
import { changes } from "../../lib/changes";
import { messageOf } from "../../lib/errors";
import { Icon } from "../../ui/Icon";
import { ErrorNotice } from "../../ui/Notice";
import { useChatText } from "./strings";

/** Unsent text by bot, so that it survives a visit to another page. */
const drafts = new Map<string, string>();

export function Composer({ bot, paused, onSent }: { bot: string; paused: boolean; onSent: () => void }) {
  const m = useChatText();
  const [text, setText] = useState(drafts.get(bot) ?? "");
  const [error, setError] = useState<string>();
  const input = useRef<HTMLTextAreaElement>(null);
  // Lines go out one after another, so that quick typing neither loses nor reorders them.
  const outbox = useRef(Promise.resolve());

  useEffect(() => {
    // On a phone, focus would cover the conversation with the keyboard.
    if (matchMedia("(pointer: fine)").matches) input.current?.focus();
  }, []);

  function edit(value: string) {
    drafts.set(bot, value);
    setText(value);
  }

  function submit() {
    const line = drafts.get(bot)?.trim();
    if (!line) return;
    edit("");
    setError(undefined);
    outbox.current = outbox.current.then(async () => {
      try {
        await api.chat(bot, line);
        changes.emit();
        onSent();
      } catch (cause) {
        setError(messageOf(cause));
        edit([line, drafts.get(bot)].filter(Boolean).join("\n"));
      }
    });
  }

  function onKeyDown(event: KeyboardEvent) {
    // Enter also confirms an input method's candidate, which Safari reveals only through this key code.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    submit();
  }

  return (
    <Form class="composer stack tight" onSubmit={submit}>
      <ErrorNotice error={error} />
      {paused && <small>{m.pausedHint}</small>}
      <div class="composer-line">
        <textarea
          ref={input}
          rows={1}
          aria-label={m.message}
          placeholder={m.placeholder(bot)}
          enterkeyhint="send"
          value={text}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <button class="primary" disabled={!text.trim()}>
          <Icon name="send" />
          {m.send}
        </button>
      </div>
    </Form>
  );
}
