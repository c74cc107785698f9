import { useEffect, useMemo, useRef } from "preact/hooks";
import type { BotStatus } from "../../api/types";
import { MAIN, useConversation } from "../../app/conversation";
import { href } from "../../app/route";
import { Form } from "../../forms/Form";
import { useStore } from "../../lib/store";
import { PICTURE_TYPES } from "../../ui/Attachments";
import { Icon } from "../../ui/Icon";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { refusal } from "./images";
import { outboxOf } from "./outbox";
import { useChatText } from "./strings";
import { useFileDrop } from "./useFileDrop";

export function Composer({ status, onSent }: { status: BotStatus; onSent: () => void }) {
  const { name: bot, paused, provider } = status;
  const m = useChatText();
  const conversation = useConversation();
  const isGuests = conversation !== MAIN;
  const outbox = outboxOf(bot, conversation);
  const { draft, sending, overdue, error } = useStore(outbox.state);
  const { text, images } = draft;
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const { edit } = outbox;
  const isDragging = useFileDrop(attach);

  useEffect(() => {
    // On a phone, focus would cover the conversation with the keyboard.
    if (matchMedia("(pointer: fine)").matches) input.current?.focus();
  }, []);

  function attach(files: File[]) {
    if (isGuests) {
      outbox.complain(m.onlyText);
      return;
    }
    const taken = [...outbox.state.get().draft.images];
    const refused = [];
    for (const file of files) {
      const why = refusal(file, taken);
      if (why) refused.push(m.refusals[why](file.name));
      else taken.push(file);
    }
    edit({ images: taken });
    outbox.complain(refused[0]);
  }

  function submit() {
    const line = outbox.state.get().draft;
    if (!line.text.trim() && line.images.length === 0) return;
    outbox.sendDraft();
    onSent();
  }

  function onKeyDown(event: KeyboardEvent) {
    // Enter also confirms an input method's candidate, which Safari reveals only through this key code.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    submit();
  }

  function onPaste(event: ClipboardEvent) {
    const { clipboardData: data } = event;
    // Office programs put a picture of the copied text beside it.
    if (!data?.files.length || (data.types.includes("text/html") && data.getData("text/plain"))) return;
    event.preventDefault();
    attach([...data.files]);
  }

  function onPick({ currentTarget }: { currentTarget: HTMLInputElement }) {
    attach([...(currentTarget.files ?? [])]);
    // Otherwise the same file could not be picked again.
    currentTarget.value = "";
  }

  return (
    <Form class="composer stack tight" onSubmit={submit}>
      <ErrorNotice error={error} />
      {overdue && (
        <Notice
          tone="warn"
          title={m.unconfirmed}
          action={
            <button type="button" onClick={outbox.stopTrying}>
              {m.stopTrying}
            </button>
          }
        >
          {sending.map((line) => (
            <p key={line.id} class="clip">
              {line.text || line.images.map(({ name }) => name).join(", ")}
            </p>
          ))}
        </Notice>
      )}
      {isGuests && <small>{m.toGuestHint}</small>}
      {paused && <small>{isGuests ? m.guestPausedHint : m.pausedHint}</small>}
      {isDragging && !isGuests && <p class="drop-hint">{m.drop}</p>}
      {images.length > 0 && !provider.images && (
        <Notice tone="warn" title={m.blind} action={<a href={href(bot, "providers")}>{m.blindCure}</a>}>
          {m.blindHint}
        </Notice>
      )}
      {images.length > 0 && (
        <ul class="bare previews" aria-label={m.images}>
          {images.map((file, index) => (
            <Preview key={index} file={file} onRemove={() => edit({ images: images.toSpliced(index, 1) })} />
          ))}
        </ul>
      )}
      <div class="composer-line">
        <input ref={picker} type="file" hidden multiple accept={PICTURE_TYPES.join()} onChange={onPick} />
        {!isGuests && (
          <button type="button" aria-label={m.attach} title={m.attach} onClick={() => picker.current?.click()}>
            <Icon name="image" />
          </button>
        )}
        <textarea
          ref={input}
          rows={1}
          aria-label={m.message}
          placeholder={isGuests ? m.toGuest(bot) : m.placeholder(bot)}
          enterkeyhint="send"
          value={text}
          onInput={(event) => edit({ text: event.currentTarget.value })}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
        <button class="primary" disabled={!text.trim() && images.length === 0}>
          <Icon name="send" />
          {m.send}
        </button>
      </div>
    </Form>
  );
}

function Preview({ file, onRemove }: { file: File; onRemove: () => void }) {
  const m = useChatText();
  const url = useMemo(() => URL.createObjectURL(file), [file]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return (
    <li>
      <img src={url} alt={file.name} />
      <button type="button" aria-label={m.detach(file.name)} onClick={onRemove}>
        <Icon name="close" />
      </button>
    </li>
  );
}
