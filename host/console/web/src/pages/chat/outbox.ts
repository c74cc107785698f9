// The operator's unsent lines: the one being written, and those that the host has yet to confirm.

import { api } from "../../api";
import { conversationApi } from "../../api/conversations";
import { ApiError } from "../../api/http";
import { MAIN } from "../../app/conversation";
import { changes } from "../../lib/changes";
import { messageOf } from "../../lib/errors";
import { parseJson } from "../../lib/json";
import { botRemoved, conversationErased } from "../../lib/removals";
import { remembered, store } from "../../lib/store";
import { encode } from "./images";

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
/** A line that is confirmed sooner is not worth a notice. */
const OVERDUE_MS = 1500;

export interface Line {
  text: string;
  images: File[];
  /** Given when it is first sent. The host stores a line once, however often it gets that id. */
  id?: string;
}

interface Unsent {
  draft: Line;
  /** They go out one after another, so that quick typing neither loses nor reorders them. */
  sending: Line[];
  overdue?: boolean;
  error?: string;
}

const BLANK: Line = { text: "", images: [] };

// `randomUUID` is only for pages on HTTPS or on this machine.
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Whether the line may have arrived: the host itself said nothing, or a proxy lost its answer. */
function isInDoubt(cause: unknown): boolean {
  return !(cause instanceof ApiError) || (cause.status >= 500 && !cause.isFromHost);
}

const keptFor = (bot: string) => remembered(`chat.${bot}`, "sessionStorage");

function createOutbox(bot: string, conversation: string) {
  // The host would store a line to a guest twice, so it is sent only once and does not outlast the page.
  const kept = conversation === MAIN ? keptFor(bot) : store("");
  const state = store((parseJson(kept.get()) as Unsent | undefined) ?? { draft: BLANK, sending: [] });
  const change = (changed: Partial<Unsent>) => state.set({ ...state.get(), ...changed });
  let running: AbortController | undefined;

  // Files do not outlast the page, and a line is not sent without its own.
  state.listen(({ draft, sending }) => {
    const whole = sending.filter(({ images }) => images.length === 0);
    const written = draft.images.length > 0 ? { ...BLANK, text: draft.text } : draft;
    kept.set(JSON.stringify({ draft: written, sending: whole }));
  });
  addEventListener("beforeunload", (event) => {
    const { draft, sending } = state.get();
    if ([draft, ...sending].some(({ images }) => images.length > 0)) event.preventDefault();
  });

  async function deliver({ text, images, id }: Line, signal: AbortSignal) {
    if (conversation !== MAIN) return conversationApi(bot).write(conversation, text.trim(), signal);
    const attachments = await Promise.all(images.map(encode));
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LAST_RETRY_MS)) {
      try {
        return await api.chat(bot, { text: text.trim(), attachments, id }, signal);
      } catch (cause) {
        if (signal.aborted || !isInDoubt(cause)) throw cause;
      }
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }

  /** Puts the first lines back into the composer. One that stands alone there keeps its id. */
  function giveBack(count: number, error?: string) {
    const { draft, sending } = state.get();
    const lines = [...sending.slice(0, count), draft].filter(({ text, images }) => text || images.length > 0);
    const joined = {
      text: lines.flatMap(({ text }) => text || []).join("\n"),
      images: lines.flatMap(({ images }) => images),
      id: lines.length === 1 ? lines[0]?.id : undefined,
    };
    change({ draft: joined, sending: sending.slice(count), overdue: false, error });
  }

  async function sendNext() {
    const [line] = state.get().sending;
    if (running || !line) return;
    const { signal } = (running = new AbortController());
    const timer = setTimeout(() => signal.aborted || change({ overdue: conversation === MAIN }), OVERDUE_MS);
    try {
      await deliver(line, signal);
      if (!signal.aborted) change({ sending: state.get().sending.slice(1), overdue: false });
    } catch (cause) {
      if (!signal.aborted) giveBack(1, messageOf(cause));
    }
    clearTimeout(timer);
    changes.emit();
    if (signal.aborted) return;
    running = undefined;
    await sendNext();
  }

  function send(line: Line) {
    change({ sending: [...state.get().sending, { ...line, id: line.id ?? newId() }], error: undefined });
    void sendNext();
  }

  void sendNext();
  return {
    state,
    send,
    edit: (edits: Partial<Line>) => change({ draft: { ...state.get().draft, ...edits, id: undefined } }),
    complain: (error?: string) => change({ error }),
    sendDraft() {
      const { draft } = state.get();
      change({ draft: BLANK });
      send(draft);
    },
    stopTrying: () => {
      running?.abort();
      running = undefined;
      giveBack(Infinity);
    },
  };
}

const outboxes = new Map<string, ReturnType<typeof createOutbox>>();

function empty(key: string) {
  outboxes.get(key)?.stopTrying();
  outboxes.get(key)?.edit(BLANK);
}

botRemoved.listen((bot) => {
  [...outboxes.keys()].filter((key) => key.startsWith(`${bot}/`)).forEach(empty);
  keptFor(bot).set("");
});

conversationErased.listen(({ bot, conversation }) => empty(`${bot}/${conversation}`));

/** It lasts through a visit to another page, and in `main` its text through a reload. */
export function outboxOf(bot: string, conversation: string) {
  const key = `${bot}/${conversation}`;
  const outbox = outboxes.get(key) ?? createOutbox(bot, conversation);
  outboxes.set(key, outbox);
  return outbox;
}
