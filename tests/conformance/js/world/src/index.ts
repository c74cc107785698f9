import {
  attachment,
  background,
  cognition,
  conversations,
  defineSettings,
  defineWorld,
  events,
  history,
  inConversation,
  inMain,
  mount,
  type NewEvent,
  PluginError,
  quote,
  secrets,
  sleep,
  state,
  timers,
  tool,
  type ToolDefinition,
  WebSocket,
} from "insula";
import * as z from "zod";

const HOUR_MS = 3_600_000;

const settings = defineSettings(z.object({ server: z.string().optional(), word: z.string().default("plain") }));
const notes: string[] = [];
const signals = new Map<string, PromiseWithResolvers<void>>();

function signal(name: string): PromiseWithResolvers<void> {
  if (!signals.has(name)) signals.set(name, Promise.withResolvers());
  return signals.get(name)!;
}

const note = (text: string): NewEvent => ({ kind: "conformance.note", text, trigger: "flush" });

/** A tool that answers `ok` unless it has something else to say. */
function step<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  act: (input: z.output<z.ZodObject<Shape>>) => unknown,
  more?: Partial<ToolDefinition<unknown>>,
) {
  return tool({
    ...more,
    description,
    input: z.object(shape),
    async run(input) {
      const answer = await act(input);
      return typeof answer === "string" ? answer : "ok";
    },
  });
}

async function stall(): Promise<void> {
  notes.push("stalling");
  try {
    await sleep(HOUR_MS);
  } finally {
    notes.push("stall cancelled");
  }
}

async function survey(): Promise<string> {
  const ids = (await timers.all()).map(({ id }) => id);
  return JSON.stringify({ timers: ids, history: (await history.range({}, 10)).map(({ text }) => text) });
}

const text = z.string();
const shapes = {
  count: z.int(),
  ratio: z.number(),
  loud: z.boolean(),
  tags: z.array(text),
  mood: z.enum(["calm", "cross"]),
  place: z.object({ x: z.int(), y: z.int() }),
  note: text.optional(),
};

const tools = {
  echo: step("Gives the text back.", { text: text.describe("What to give back.") }, ({ text }) => text, {
    tags: ["read"],
  }),
  quote: step("Quotes the text.", { text }, ({ text }) => quote(text)),
  shapes: step("Gives its arguments back.", shapes, (input) => JSON.stringify(input)),
  finish: step("Ends the turn.", {}, () => {}, { barrier: true, endsTurn: true }),
  picture: tool({
    description: "Shows a picture.",
    run: () => ({
      text: "a picture",
      attachments: [attachment({ mime: "image/png", bytes: Uint8Array.of(0, 0xff, 0x80), fallback: "three bytes" })],
    }),
  }),
  notes: step("Lists the notes.", {}, () => JSON.stringify(notes)),
  refuse: step("Fails.", { text }, ({ text }) => {
    throw new PluginError("invalid", text);
  }),
  crash: step("Parses JSON.", { text }, ({ text }) => void JSON.parse(text)),
  trespass: step("Opens an undeclared secret.", { caught: z.boolean() }, ({ caught }) => {
    try {
      return secrets.isSet("absent");
    } catch (error) {
      if (caught && error instanceof PluginError) return error.code;
      throw error;
    }
  }),
  nap: step("Sleeps.", { ms: z.int() }, ({ ms }) => new Promise((resolve) => setTimeout(resolve, ms))),
  signal: step("Raises a signal.", { name: text }, ({ name }) => signal(name).resolve()),
  wait: step("Waits for a signal.", { name: text }, ({ name }) => {
    notes.push(`waiting ${name}`);
    return signal(name).promise;
  }),
  push: step("Pushes an event.", { text, until: text.optional() }, async ({ text, until }) => {
    await events.push({ ...note(text), sender: "tester", meta: { text } });
    if (until !== undefined) await signal(until).promise;
  }),
  later: step("Pushes an event later.", { text }, ({ text }) =>
    background(async () => {
      await signal("later").promise;
      await sleep(10);
      await events.push(note(text));
    }),
  ),
  stall: step("Sleeps until it is interrupted.", {}, stall, { interruptible: true }),
  hasty: step("Sleeps past its deadline.", {}, stall, { deadlineMs: 500 }),
  think: step(
    "Has the Persona think.",
    { brief: text },
    ({ brief }) => cognition.think({ brief, tools: ["echo", "nap"] }),
    {
      interruptible: true,
      deadlineMs: 2000,
    },
  ),
  remember: step("Stores or deletes a value.", { key: text, value: text.optional() }, ({ key, value }) =>
    state.set(key, value),
  ),
  recall: step("Reads a value.", { key: text }, async ({ key }) => (await state.get<string>(key)) ?? "nothing"),
  word: step("Gives the setting.", {}, () => settings.get().word),
  prefix: step("Gives the tool prefix.", {}, () => `[${mount.toolPrefix()}]`),
  past: step(
    "Finds stored events.",
    { kind: text, text: text.optional(), oldest: z.boolean().optional() },
    async ({ kind, text, oldest }) => {
      const filter = { kind, keep: oldest ? ("oldest" as const) : undefined };
      const found = await (text === undefined ? history.range(filter, 2) : history.grep(text, filter, 0, 2));
      return JSON.stringify(found.map(({ cursor }) => cursor));
    },
  ),
  login: step("Stores and reveals a secret.", { value: text.optional() }, async ({ value }) => {
    if (value !== undefined) await secrets.store("login", value);
    return secrets.reveal("login");
  }),
  fetch: step(
    "Sends a request.",
    { url: text, body: text.optional(), signed: z.boolean().optional() },
    async ({ url, body, signed }) => {
      const method = body === undefined ? "GET" : "POST";
      const response = await fetch(url, {
        method,
        body,
        headers: { "x-guest": "conformance" },
        secrets: signed ? ["key"] : [],
      });
      return `${response.status} ${await response.text()}`;
    },
    { interruptible: true },
  ),
  socket: step("Exchanges one message.", { url: text, text }, async ({ url, text }) => {
    using socket = await WebSocket.connect(url);
    await socket.send(text);
    return await socket.receive();
  }),
  timer: step("Sets a timer.", { id: text, ms: z.int(), text }, ({ id, ms, text }) =>
    timers.set({ id, at: Date.now() + ms, payload: { text } }),
  ),
  log: step("Logs a warning.", { text }, ({ text }) => console.warn(text)),
  route: step("Pushes an event to a conversation.", { text, key: text.optional() }, ({ text, key }) =>
    events.push(key === undefined ? inMain(note(text)) : inConversation(note(text), key, `Room ${key}`)),
  ),
  survey: step("Leaves a mark, and looks around.", { mark: text, until: text }, async ({ mark, until }) => {
    notes.push(`waiting ${until}`);
    await signal(until).promise;
    await events.push({ ...note(mark), storeOnly: true });
    await timers.set({ id: mark, at: Date.now() + HOUR_MS });
    return survey();
  }),
  audience: step("Tells whom the call is for.", {}, () => {
    const whom = conversations.ofCall();
    return whom.type === "guest" ? JSON.stringify(whom.value) : whom.type;
  }),
  tell: step("Speaks in a room.", { room: text, text }, ({ room, text }) => notes.push(`told ${room}: ${text}`), {
    tags: ["speak"],
  }),
  own: step("Names the owner's chat.", { room: text.optional() }, ({ room }) =>
    conversations.setOwnerChats(room === undefined ? [] : [{ tool: "tell", arguments: { room } }]),
  ),
};

export default defineWorld({
  id: "conformance",
  description: "Exercises an SDK: naïve 世界 🌍.",
  grants: { cognition: true, network: ["setting:server"] },
  secrets: {
    key: { place: [{ at: "header", to: ["setting:server"], name: "Authorization", template: "Bearer {{secret}}" }] },
    login: { readable: true, writable: true },
  },
  settings,
  tools,
  guests: "own",
  prompt: "The word is {{word}}.",
  guestPrompt: "Guests hear {{word}}.",
  variables: () => ({ word: settings.get().word }),

  start: () => void notes.push("start js"),
  async run() {
    await signal("go").promise;
    await events.push(note("from the background"));
    await new Promise(() => {});
  },
  settingsChanged() {
    notes.push(`word ${settings.get().word}`);
    mount.descriptionChanged();
  },
  stop: () => state.set("stopped", "js"),
  async timerDue({ payload }) {
    const { text } = payload as { text: string };
    return { events: [note(text === "survey" ? await sleep(10).then(survey) : text)] };
  },
});
