// Generated from wit/ by `npm run generate`. Do not edit.

import type { Bytes } from "../bytes.js";

/** Names with their values. */
export type Pairs = Record<string, string> | Iterable<[string, string]>;

export interface Imports {
  /** Secrets that the manifest declares. The plugin holds a handle; the host puts the value where the manifest says. */
  secrets: {
    /** Gets the handle of a declared secret. */
    open(name: string): Secret;
    /** Stores a new value, as after a login. Needs `writable = true` in the manifest, and is denied to a guest's Persona. */
    store(name: string, value: string): Promise<void>;
  };
  /** Directories that the plugin can use through `wasi:filesystem`. */
  folders: {
    /** The mount's private folder and those granted. A guest's Persona has only a private one, of its own. */
    all(): Folder[];
  };
  /** HTTP requests to hosts that the `network` grant names. */
  http: {
    /** Sends a request with the given secrets put in place, and returns when the headers have arrived. */
    send(request: HttpRequest, secrets?: Secret[], signal?: AbortSignal): Promise<HttpResponse>;
  };
  /** WebSocket connections, outgoing (the `network` grant) or handed over by `inbound-socket` and `panel`. */
  websocket: {
    /** Connects, with the given secrets put in place in the handshake. */
    connect(options: WebsocketOptions, secrets?: Secret[], signal?: AbortSignal): Promise<WebsocketSocket>;
  };
  /** TCP connections, plain or with TLS, to hosts that the `network` grant names. */
  tcp: {
    /** Connects. */
    connect(options: TcpOptions, signal?: AbortSignal): Promise<TcpConnection>;
  };
  /** Programs that the `process` grant names. They get a clean environment and end with the mount. */
  process: {
    /** What this mount's programs are held to. */
    granted(): Confinement;
    /** Starts a program with the given secrets in its environment. The deadline of the call named by `within` stands still while the operator decides. */
    spawn(command: Command, secrets?: Secret[], signal?: AbortSignal): Promise<ProcessChild>;
  };
  /** A bot has the conversation `main`, which is its owner's, and any number of guests' conversations, which are private.  **Routing.** A World routes an event with the member `insula:conversation` of its `meta`: `"main"`, or `{"key": KEY, "name": NAME}`. The key, of 1 to 256 bytes, is the World's own for a person or a room, and the optional name is for the operator to read. An event without a route goes to the conversation of the tool call or the timer that pushes it, and otherwise to `main`. A Persona cannot route. Speech that a call of one conversation routes to another is stored in both, so a World that routes what it hears should route what it says too.  **A Persona** has an instance for each conversation that is awake. Its state, timers, history, attachments, forks, gate, Memory and private folder are that conversation's. A guest's instance is stopped when it has been idle for a while, and started again for the next event or timer. It has no granted folders or programs, and cannot store secrets.  **A World** has one instance and one state for the whole bot. While it serves a tool call or a timer, the history and the attachments that it reads, the timers that it sets, its questions and its requests to think are those of that conversation. What it keeps in its state or its own memory it must keep apart itself. */
  conversations: {
    /** For whom a call that is under way is made. A World whose manifest says `guests = "own"` must refuse a guest every room but those of its keys. */
    ofCall(call: CallId): Audience;
    /** Whether this instance of a Persona serves `main`. It is always true for a World, which asks `of-call`. */
    isMain(): boolean;
    /** Names the chats in which the host tells the owner of alarms, reached caps and failed turns, in place of those named before. Each of up to 16 has the form of `insula:reply`. They are not stored, so name them at each start. */
    setOwnerChats(ways?: unknown[]): void;
  };
  /** Lines for the operator. They appear in the host's log under the mount's id. */
  log: {
    /** Writes a line. */
    write(level: LogLevel, message: string): void;
  };
  /** Time, and the bot's time zone, so that no plugin needs a zone database of its own. */
  clock: {
    /** The host's time. */
    now(): Instant;
    /** The bot's zone, such as `Europe/Berlin`. */
    timeZone(): string;
    /** Reads an instant in the bot's zone. */
    toLocal(time: Instant): ZonedTime;
    /** Finds the instant of a wall-clock time. One that occurs twice gives the first; one that a clock change skips is moved forward by the length of the gap. */
    fromLocal(time: LocalTimeInit): Instant;
    /** Waits. Other calls into the plugin go on meanwhile. */
    sleep(ms: number, signal?: AbortSignal): Promise<void>;
  };
  /** This mount of the plugin. */
  mount: {
    /** The mount's id, which is the source of its events. A Persona's is `persona`. Before it is mounted, a plugin gets its manifest's id. */
    id(): string;
    /** The bot's name. It is empty before the plugin is mounted. */
    bot(): string;
    /** What the host puts before the name of each of this mount's tools, usually nothing. Declare and match names without it, and add it where a prompt or a result names a tool to the model. */
    toolPrefix(): string;
    /** The operator's settings as a JSON object, with the defaults of the manifest's schema filled in. */
    settings(): unknown;
    /** Says that `plugin.describe` would now answer differently. The model sees the change at the next boundary. */
    descriptionChanged(): void;
    /** Says that `console.page` would now answer differently. */
    pageChanged(): void;
    /** Fills in one of the plugin's declared prompts: the operator's version if there is one, else the default. Not available during `lifecycle.start`. */
    renderPrompt(key: string, variables?: Pairs): Promise<string>;
  };
  /** Cancellation. The host cannot stop one call by force: it signals the call, waits a grace period, and then restarts the whole plugin. */
  calls: {
    /** Resolves when the call is cancelled or over. A call that was over before this was asked counts as cancelled. */
    ended(call: CallId): Promise<Ending>;
    /** Whether the call is cancelled or over. Ask before an outside effect that cannot be undone. */
    hasEnded(call: CallId): boolean;
    /** The tool call, timer or rendering for which the host began the task that asks, until that export has returned. */
    current(): CallId | undefined;
    /** For an engine that runs several calls on one task. The host tells by an import's task which conversation it is for. Until this is called again it takes every import as made for that call, while that call lasts. */
    actFor(call?: CallId): void;
  };
  /** Key-value state that the host keeps for this mount, across restarts and upgrades. A World has one for the whole bot, and a Persona one for each conversation. */
  state: {
    /** Reads a value. */
    get(key: string): Promise<Uint8Array<ArrayBuffer> | undefined>;
    /** Lists the keys that start with a prefix, in order. */
    keys(prefix: string): Promise<string[]>;
    /** Makes all the changes or none, and returns once they are on disk. */
    write(writes?: StateWrite[]): Promise<void>;
  };
  /** One-shot timers that outlive restarts. A due timer calls `timer-handler.due`. Each conversation has its own, and a World reaches those of the call that it serves, or else those of `main`. */
  timers: {
    /** Sets a timer, replacing one with the same id. It never fires before this returns. */
    set(timer: TimerInit): Promise<void>;
    /** Cancels a timer, and says whether there was one. If its handler is running, what that returns is dropped. */
    cancel(id: string): Promise<boolean>;
    /** This mount's timers, soonest first. */
    all(): Promise<Timer[]>;
    /** Cancels all of this mount's timers, and says how many there were. */
    clear(): Promise<number>;
  };
  /** Puts events before the bot. */
  events: {
    /** Stores events and changes the mount's state in one transaction, and returns once both are on disk. */
    push(events?: NewEvent[], writes?: StateWrite[]): Promise<Receipt[]>;
    /** Queues a deferred event. It is not stored until it is rendered, so a restart drops it. */
    pushDeferred(event: Deferred): Promise<void>;
    /** Archives a candidate's sources and changes the mount's state in one transaction, then queues it. */
    pushCandidate(candidate: Candidate, writes?: StateWrite[]): Promise<Receipt[]>;
    /** Takes the mount's own pending external events off the bus, in order. Within a tool call they are only leased: the call's result settles them, and they go back on the bus if it has none. */
    drain(filter?: DrainFilter): Promise<StoredEvent[]>;
    /** Takes back one of the mount's own events, and says whether it was still pending. */
    withdraw(cursor: Cursor): Promise<boolean>;
    /** Makes one of the mount's own events more urgent, and says whether it was still pending. */
    promote(cursor: Cursor, trigger: Trigger): Promise<boolean>;
  };
  /** Reads stored events. Without the `history` grant a World sees only its own, and a filter that names another source is `denied`. A guest's Persona, and a World within a guest's call, see only that conversation. */
  history: {
    /** One event. */
    get(cursor: Cursor): Promise<StoredEvent | undefined>;
    /** The highest cursor given out, or 0. */
    latest(): Promise<Cursor>;
    /** Up to `limit` events that match, oldest first. */
    range(filter: HistoryFilter, limit: number): Promise<StoredEvent[]>;
    /** An event and its neighbours. A cursor outside the log means its nearest end. */
    around(cursor: Cursor, before: number, after: number): Promise<StoredEvent[]>;
    /** Up to `limit` events whose text contains the keyword in any letter case, oldest first, each with `context` neighbours on either side. */
    grep(keyword: string, filter: HistoryFilter, context: number, limit: number): Promise<Hit[]>;
  };
  /** Reads attachments. */
  attachments: {
    /** A World may read handles that it stored, and those in the arguments of a running call to its own tool. A Persona may read any of its conversation. */
    read(handle: string): Promise<Media>;
  };
  /** The bot's current model. */
  model: {
    /** The current model, or none while the bot has no provider. */
    facts(): ModelFacts | undefined;
    /** The host's estimate of a text's size in tokens. */
    estimateTokens(text: string): number;
    /** How many model calls failed in the last `within-ms`, looking back an hour at most. */
    recentFailures(withinMs: number): number;
    /** Adds a row to the ledger. It does not count toward the bot's caps. */
    reportUsage(report: UsageReport): Promise<void>;
  };
  /** Lets a World ask the Persona to think. Needs the `cognition` grant. */
  cognition: {
    /** Waits for the Persona's answer. The deadline of the call named by `within` stands still meanwhile, and cancelling that call cancels the request. */
    think(request: CognitionRequest, signal?: AbortSignal): Promise<string>;
  };
  /** Puts a question to the operator. */
  ask: {
    /** Waits for the answer. The deadline of the call named by `within` stands still meanwhile. */
    wait(question: QuestionInit, signal?: AbortSignal): Promise<Answer>;
    /** Returns the question's id at once. It outlasts a restart, and what comes of it reaches the bot as an event. */
    post(question: QuestionInit, signal?: AbortSignal): Promise<string>;
  };
  /** What only a Persona may ask of the host. It injects events through `events`, as the source `persona`. All of it concerns the conversation that the instance serves, each of which has a main session of its own. For a World, a function that can fail answers `denied`, and the others do nothing. */
  mind: {
    /** Asks for a handoff at the next boundary. False if one is already on its way. */
    requestHandoff(): boolean;
    /** Asks for the session to be emptied at the next boundary. */
    requestClear(): void;
    /** The state of a declared session. */
    session(id: string): SessionInfo;
    /** The main session as the model gets it: prefix, head and history. */
    snapshot(): Entry[];
    /** The names of the main session's tools that have a tag. */
    toolsTagged(tag: ToolTag): string[];
    /** Runs a fork and returns its last text. The deadline of the call named by `within` stands still meanwhile, and cancelling that call cancels the fork. */
    runFork(fork: Fork): Promise<string>;
    /** Cancels the running forks with a key, and says whether there were any. */
    cancelFork(key: string): boolean;
    /** Makes one model call with no tools, metered under a declared session, and returns its text. */
    complete(session: string, context?: EntryInit[]): Promise<string>;
    /** Installs or replaces the gate. Installing lets what is already queued through once. */
    setGate(gate: GateInit): Promise<void>;
    /** Clears the gate if it has this id. With `deliver` false the backlog waits for the next wake-up. */
    clearGate(id: string, deliver?: boolean): Promise<boolean>;
    /** The gate now in place. */
    currentGate(): Gate | undefined;
  };
  /** The bot's Memory: a directory of files that outlives any Persona. The host keeps its history. A guest's conversation has a Memory of its own, in which the protected files and `shared/` are the owner's, read-only. Paths are relative, with `/` between their parts. The attachment `mem:PATH` is the file at PATH. */
  memory: {
    /** Every file, in order of path. */
    files(): Promise<MemoryFile[]>;
    /** Reads a file's bytes. */
    read(path: string): Promise<Uint8Array<ArrayBuffer>>;
    /** Reads a file as text, whichever Unicode encoding and line ends a person's editor saved it with. */
    readText(path: string): Promise<string>;
    /** Replaces or creates a file atomically, with the directories that it needs. */
    write(path: string, bytes: Bytes): Promise<void>;
    /** Moves a file to a free path. Files that the manifest lists as protected are refused. */
    rename(path: string, to: string): Promise<void>;
    /** Deletes a file. Files that the manifest lists as protected are refused. */
    delete(path: string): Promise<void>;
  };
}

export interface Exports {
  /** The one export that every plugin has. */
  plugin: {
    /** Asked whenever the prefix is built. To show a plugin before approval the host also asks an instance that was never started and is denied everything. */
    describe(): Promise<Description>;
    /** Runs a tool. An error becomes a failed result. */
    call(call: ToolCall): Promise<ToolResult>;
  };
  /** Optional: starting, running and stopping. After a trap a fresh instance is started and run, as it is after a sleep. A Persona may be put to sleep, and so may a World that lacks this interface or whose manifest says `sleeps = true`. */
  lifecycle: {
    /** Prepares the plugin. An error refuses the mount. */
    start(): Promise<void>;
    /** The long-lived task, beside which tools and hooks are called. It may return at once. An error restarts the plugin. A bot does not go to sleep before this has returned. */
    run(): Promise<void>;
    /** `mount.settings` or a secret has a new value. */
    settingsChanged(): Promise<void>;
    /** Ends the plugin's work, within 20 s. */
    stop(): Promise<OutsideCheck[]>;
  };
  /** Optional: takes the timers set through `timers`. */
  timerHandler: {
    /** A timer is due. After an error or a crash it is called again. */
    due(timer: Timer): Promise<WakeUp>;
  };
  /** Optional: makes the text of deferred events and candidates at delivery, within 3 s. */
  renderer: {
    /** Renders a deferred event, or drops it by giving none. */
    render(key: string, payload: unknown): Promise<NewEvent | undefined>;
    /** Chooses among a batch's candidates. Those that no projection claims stay in history only. */
    project(projector: string, candidates: QueuedCandidate[]): Promise<Projection[]>;
  };
  /** Optional: what has happened in the bot. A hidden World is told only about its own events. */
  notices: {
    /** Takes a notice. */
    notify(notice: Notice): Promise<void>;
  };
  /** Optional: the main session's output in the conversation `main`, as it is written. See `plugin.tap-mode`. */
  tap: {
    /** Takes the steps that came since the last call, in order. */
    receive(steps: TapOutput[]): Promise<void>;
  };
  /** Optional: follows the bot's work in the conversation `main` step by step. Needs the `observe` grant. */
  observer: {
    /** Takes an observation. */
    observe(place: Place, observation: Observation): Promise<void>;
    /** A session takes its first input, also after a handoff. With the `prompt` grant, the text returned joins it. */
    sessionStarted(place: Place, facts: SessionFacts): Promise<string | undefined>;
    /** A batch of input or the model's text enters the session. With the `prompt` grant, the text returned for input joins it. Text is added at the end of the context, so a cached prefix stays valid. */
    messageAdded(place: Place, message: Message): Promise<string | undefined>;
  };
  /** Optional: takes the lines that the operator types in the console or the command line. */
  chat: {
    /** Takes a line, and returns the cursor of the event that it became. */
    receive(text: string, attachments: NewAttachment[]): Promise<Cursor>;
  };
  /** Optional: answers requests under `/hooks/BOT/WORLD`. Needs the `inbound` grant. */
  inbound: {
    /** Answers a request. An error becomes the matching HTTP status. */
    handle(request: InboundRequest): Promise<InboundResponse>;
  };
  /** Optional: takes WebSocket connections under `/hooks/BOT/WORLD`. Needs the `inbound` grant. */
  inboundSocket: {
    /** Serves a connection for as long as it lasts. */
    serve(request: InboundRequest, socket: WebsocketSocket): Promise<void>;
  };
  /** Optional: what the console shows on the plugin's page. The settings form comes from the manifest's schema. */
  console: {
    /** The page in the viewer's language, a tag such as `en` or `zh`. */
    page(language: string): Promise<PageContent>;
    /** Clears some stored data, and says what happened. */
    clear(key: string, language: string): Promise<string>;
    /** Does what a button stands for, and says what happened. */
    act(key: string, args: unknown, language: string): Promise<string>;
  };
  /** Optional: serves the panels that `console.page` lists. */
  panel: {
    /** A file of a panel. The frame starts at `index.html`. */
    asset(panel: string, path: string, language: string): Promise<MediaInit>;
    /** Answers a call from a panel's script, with JSON or any other type. */
    invoke(panel: string, method: string, args: unknown, language: string): Promise<MediaInit>;
    /** Serves a panel's push stream for as long as it is open. */
    serve(panel: string, socket: WebsocketSocket): Promise<void>;
  };
  /** The export that makes a plugin a Persona. */
  persona: {
    /** The kinds of session. Asked at the start of each turn and fork. */
    sessions(): Promise<Session[]>;
    /** The system prefix, from the visible Worlds' prompts in order of id. */
    prefix(worlds: WorldPrompt[]): Promise<Segment[]>;
  };
  /** Optional: where a Persona takes part in the main loop. A hook that fails is logged and the loop goes on. */
  personaHooks: {
    /** Takes a moment. */
    onMoment(moment: Moment): Promise<void>;
    /** A batch is about to enter the context. Returns internal lines to add to it. */
    onDelivery(events: StoredEvent[]): Promise<NewEvent[]>;
    /** Entries that follow the prefix in each request and are never stored. */
    sessionHead(): Promise<EntryInit[]>;
    /** Condenses the session. With none the host keeps the newest responses that fit. */
    onHandoff(request: HandoffRequest): Promise<Tail | undefined>;
  };
  /** Optional: steers the forks that asked for it. */
  forkHooks: {
    /** Whether the fork has done its job. */
    shouldStop(key: string): Promise<boolean>;
    /** A message that gives the fork one more round, if its last text will not do. */
    nudge(key: string, lastText: string): Promise<string | undefined>;
  };
  /** Optional: thinks for Worlds. A Persona that has this switched off answers `denied`. */
  thinker: {
    /** Answers a request. */
    think(task: Task): Promise<string>;
  };
}

/** A handle on one secret of this mount. */
export interface Secret {
  /** Whether the operator has given it a value. */
  isSet(): boolean;
  /** The value. Needs `readable = true` in the manifest, which the operator approves separately. */
  reveal(): string;
  /** Releases it. */
  drop(): void;
}

/** A directory as the plugin sees it. */
export interface Folder {
  /** `private` for the mount's own, else the name of a `folder` grant. */
  name: string;
  /** Where it is in the plugin's file system. */
  path: string;
  /** Whether it can be changed. */
  writable: boolean;
}

/** A request. */
export interface HttpRequest {
  /** Such as `GET`. */
  method: string;
  /** An `http` or `https` URL. */
  url: string;
  /** The headers. */
  headers?: Pairs;
  /** The body. */
  body: Bytes;
  /** How long the server may stay silent, before or during its answer. */
  timeoutMs?: number;
  /** Follow redirects, each checked against the grant. */
  followRedirects?: boolean;
}

/** A response whose body is still arriving. */
export interface HttpResponse {
  /** The status code. */
  status(): number;
  /** The URL after redirects. */
  url(): string;
  /** The headers. */
  headers(): [name: string, value: string][];
  /** The next piece of the body, or none at its end. */
  read(signal?: AbortSignal): Promise<Uint8Array<ArrayBuffer> | undefined>;
  /** Releases it. */
  drop(): void;
}

/** One message. */
export type Frame =
  /** A text message. */
  | { type: "text"; value: string }
  /** A binary message. */
  | { type: "binary"; value: Uint8Array<ArrayBuffer> };

/** One message. */
export type FrameInit =
  /** A text message. */
  | { type: "text"; value: string }
  /** A binary message. */
  | { type: "binary"; value: Bytes };

/** Why a connection closed. */
export interface Closing {
  /** The close code. */
  code: number;
  /** The reason given. */
  reason: string;
}

/** Why a connection closed. */
export interface ClosingInit {
  /** The close code. */
  code: number;
  /** The reason given. */
  reason: string;
}

/** What arrives on a connection. */
export type Incoming =
  /** A message. */
  | { type: "frame"; value: Frame }
  /** The peer closed the connection. */
  | ({ type: "closed" } & Closing);

/** Where and how to connect. */
export interface WebsocketOptions {
  /** A `ws` or `wss` URL. */
  url: string;
  /** Headers for the handshake. */
  headers?: Pairs;
  /** Subprotocols to offer. */
  protocols?: string[];
  /** How long the peer may stay silent, pings included, before the connection counts as dead. */
  idleTimeoutMs?: number;
}

/** An open connection. Dropping it closes it. */
export interface WebsocketSocket {
  /** The subprotocol that was agreed. */
  protocol(): string | undefined;
  /** Sends a message with the given secrets put in place. */
  send(frame: FrameInit, secrets?: Secret[], signal?: AbortSignal): Promise<void>;
  /** Waits for the next message. */
  receive(signal?: AbortSignal): Promise<Incoming>;
  /** Closes the connection with a reason. */
  close(closing: ClosingInit, signal?: AbortSignal): Promise<void>;
  /** Releases it. */
  drop(): void;
}

/** Where and how to connect. */
export interface TcpOptions {
  /** A host name or address. */
  host: string;
  /** The port. */
  port: number;
  /** Speak TLS, and check the certificate against the host name. */
  tls?: boolean;
  /** How long the peer may stay silent before the connection counts as dead. */
  idleTimeoutMs?: number;
}

/** An open connection. Dropping it closes it. */
export interface TcpConnection {
  /** The next bytes, or none when the peer has closed. */
  read(signal?: AbortSignal): Promise<Uint8Array<ArrayBuffer> | undefined>;
  /** Sends all the bytes. */
  write(bytes: Bytes, signal?: AbortSignal): Promise<void>;
  /** Sends the whole line that the manifest fixes for a secret. */
  writeSecret(secret: Secret, signal?: AbortSignal): Promise<void>;
  /** Begins TLS on a plain connection. */
  startTls(signal?: AbortSignal): Promise<void>;
  /** Ends the sending side. */
  shutdown(signal?: AbortSignal): Promise<void>;
  /** Releases it. */
  drop(): void;
}

/** What a program may do to files. No level reaches the host's home. */
export type ProcessLevel =
  /** Read only. */
  | "read-only"
  /** Also write inside the granted folders. */
  | "workspace-write"
  /** Anything that the host's user may. */
  | "full";

/** What to run. If it asks for more than was granted, the host shows exactly this to the operator first. */
export interface Command {
  /** The program. */
  program: string;
  /** Its arguments. */
  arguments?: string[];
  /** Its working directory, as a path inside one of `folders`. */
  directory?: string;
  /** Variables to add to its environment. */
  environment?: Pairs;
  /** Its whole standard input. With none, the input stays open for `child.write`. */
  input?: Bytes;
  /** What it may do to files, by default what the mount is granted. */
  level?: ProcessLevel;
  /** Whether it may use the network. */
  network?: boolean;
  /** Whether it goes on after the call named by `within` has ended. */
  background?: boolean;
  /** When to end it. */
  timeLimitMs?: number;
  /** Why it is needed, for the operator. */
  reason?: string;
}

/** How a program ended. */
export type ProcessExit =
  /** By itself, with this status. */
  | { type: "code"; value: number }
  /** By this signal. */
  | { type: "signal"; value: number }
  /** At its time limit. */
  | { type: "timed-out" }
  /** The plugin or the operator stopped it. */
  | { type: "stopped" };

/** What a program does next. */
export type ProcessOutput =
  /** It wrote to standard output. */
  | { type: "stdout"; value: Uint8Array<ArrayBuffer> }
  /** It wrote to standard error. */
  | { type: "stderr"; value: Uint8Array<ArrayBuffer> }
  /** It ended. */
  | { type: "exit"; value: ProcessExit };

/** What the host can enforce here. */
export interface Confinement {
  /** The level that needs no approval. */
  level: ProcessLevel;
  /** Whether the network needs no approval. */
  network: boolean;
  /** False where the system cannot confine a program, so that every command needs approval. */
  enforced: boolean;
}

/** A running program. Dropping it ends the program and its descendants. */
export interface ProcessChild {
  /** Writes to its standard input. */
  write(bytes: Bytes, signal?: AbortSignal): Promise<void>;
  /** Closes its standard input. */
  closeInput(): void;
  /** Waits for its next output or its end. */
  read(signal?: AbortSignal): Promise<ProcessOutput>;
  /** Ends it and its descendants. */
  stop(signal?: AbortSignal): Promise<void>;
  /** Releases it. */
  drop(): void;
}

/** For whom a tool is called. */
export type Audience =
  /** For `main`, or by the operator. */
  | { type: "owner" }
  /** For a guest, with the keys by which this mount routes into that conversation. There are several if the operator has linked them, and none if only other Worlds route there. */
  | { type: "guest"; value: string[] };

/** A placeholder that a prompt may use. */
export interface PromptVariable {
  /** The name between the braces. */
  name: string;
  /** What it stands for. */
  description: string;
}

/** A template that the operator can override. `{{name}}` and `{{name | fallback}}` are filled in, in one pass. */
export interface Prompt {
  /** Lower-case letters, digits and `-`. A World's prompt with the key `world` goes into the prefix of `main`, and the one with the key `guest` into a guest's. Without that, a guest gets `world` with no variables filled in but `id` and `prefix`. */
  key: string;
  /** What the console calls it. */
  title: string;
  /** When it is used. */
  description: string;
  /** The default text. */
  template: string;
  /** The placeholders that it may use. */
  variables?: PromptVariable[];
}

/** Which kinds of output have left the bot once this tap has them, so that the round cannot be preempted. */
export interface TapEffects {
  /** The model's text. */
  text?: boolean;
  /** A refusal. */
  refusal?: boolean;
  /** The start of a call. */
  calls?: boolean;
}

/** Whether and how a plugin takes the main session's output through `tap`. Needs the `observe` grant. */
export type TapMode =
  /** It does not. */
  | "off"
  /** It only watches, and changes nothing. */
  | "watching"
  /** It acts on the output, so each call runs as soon as the model has finished writing it. */
  | ({ type: "acting" } & TapEffects);

/** What a plugin offers now. */
export interface Description {
  /** Its tools. */
  tools?: ToolDeclaration[];
  /** Its editable prompts. */
  prompts?: Prompt[];
  /** Values for the `world` and `guest` prompts. With none, they are left out of the prefix. */
  variables?: Pairs;
  /** Whether it takes the output stream. */
  tap: TapMode;
}

/** What a plugin found when it checked that something outside has ended. */
export type OutsideStatus =
  /** It has ended. */
  | "ended"
  /** It is still going on. */
  | "still-live"
  /** The plugin could not tell. */
  | "unknown";

/** One such check, such as whether a broadcast is off the air. */
export interface OutsideCheck {
  /** What was checked. */
  label: string;
  /** What was found. */
  status: OutsideStatus;
  /** How it was found. */
  detail: string;
  /** What the operator should do if it has not ended. */
  manualAction: string;
}

/** What a timer leads to. The host stores all of it in one transaction, so a crash neither loses nor repeats it. */
export interface WakeUp {
  /** Events to push, as durable. */
  events?: NewEvent[];
  /** When the same timer is due next, or none to remove it. */
  again?: Instant;
}

/** A queued candidate. */
export interface QueuedCandidate {
  /** Its archived events. */
  sources: StoredEvent[];
  /** Its value. */
  value: unknown;
}

/** One event that stands for some candidates. */
export interface Projection {
  /** Positions in the list of candidates. Each may be claimed once. */
  candidates?: number[];
  /** The event. */
  event: NewEvent;
}

/** Something that has happened. */
export type Notice =
  /** A turn ended, in `main` or, without its text and tools, for a guest whom this mount routed. */
  | ({ type: "turn-ended" } & Turn)
  /** The session was replaced. Events pushed now are in its first batch. */
  | { type: "handoff-ended" }
  /** These events of this mount entered the context. */
  | { type: "delivered"; value: Cursor[] }
  /** The operator discarded these events of this mount. */
  | { type: "discarded"; value: Cursor[] };

/** A piece of a call's arguments. */
export interface ArgumentsPiece {
  /** The model's id for the call. */
  id: string;
  /** The next characters. */
  text: string;
}

/** One step of the stream. */
export type TapOutput =
  /** More text. */
  | { type: "text"; value: string }
  /** More reasoning. */
  | { type: "reasoning"; value: string }
  /** More of a refusal. */
  | { type: "refusal"; value: string }
  /** A call begins; its arguments are empty so far. */
  | ({ type: "call-began" } & ModelCall)
  /** More of a call's arguments. */
  | ({ type: "call-arguments" } & ArgumentsPiece)
  /** A call is complete. */
  | ({ type: "call-closed" } & ModelCall)
  /** The response is complete. */
  | { type: "round-ended" }
  /** The response broke off, for this reason. */
  | { type: "aborted"; value: string };

/** Where in the bot's work something happened. */
export interface Place {
  /** The declared session. */
  session: string;
  /** The turn, or 0 in a fork. */
  turn: number;
  /** The round within the turn, from 1, or 0 outside any round. */
  step: number;
}

/** A question with its id. */
export interface Asked {
  /** Pairs it with its answer. */
  id: string;
  /** The question. */
  question: Question;
}

/** An answer with its question's id. */
export interface Answered {
  /** The question's id. */
  id: string;
  /** The answer. */
  answer: Answer;
}

/** One thing that happened. */
export type Observation =
  /** A turn begins with this input. */
  | { type: "before-turn"; value: string }
  /** A turn ended. */
  | ({ type: "after-turn" } & Turn)
  /** A model call is about to be made. */
  | { type: "before-step" }
  /** A round ended with this text from the model. */
  | { type: "after-step"; value: string }
  /** A tool is about to run. */
  | ({ type: "tool-call" } & ModelCall)
  /** A question was put to the operator. */
  | ({ type: "ask" } & Asked)
  /** A question was closed. */
  | ({ type: "answer" } & Answered)
  /** This is the turn's reply. */
  | { type: "submit"; value: string };

/** What a new session starts with. */
export interface SessionFacts {
  /** The model's name. */
  model: string;
  /** The names of its tools. */
  tools: string[];
  /** The first input. */
  input: string;
}

/** A request. The host has checked and removed the credential that the manifest asks for, and all cookies. */
export interface InboundRequest {
  /** Such as `POST`. */
  method: string;
  /** The path below the mount's own, starting with `/`. */
  path: string;
  /** The query string, still encoded. */
  query: string;
  /** The headers, with names in lower case. */
  headers: [name: string, value: string][];
  /** The body. */
  body: Uint8Array<ArrayBuffer>;
}

/** A response. It is served under a content policy that lets no script run. */
export interface InboundResponse {
  /** The status code. */
  status: number;
  /** The headers. */
  headers?: Pairs;
  /** The body. */
  body: Bytes;
}

/** The state of one part of a plugin. */
export type LampState =
  /** It works. */
  | "online"
  /** It is starting or connecting. */
  | "loading"
  /** It should work and does not. */
  | "error"
  /** It is switched off or not set up. */
  | "offline";

/** A status light. */
export interface Lamp {
  /** The part that it stands for. */
  label: string;
  /** That part's state. */
  state: LampState;
  /** More about the state. */
  hint?: string;
}

/** How a badge is coloured. */
export type Tone =
  /** Neutral. */
  | "plain"
  /** Good. */
  | "on"
  /** Inactive. */
  | "off";

/** A short fact. */
export interface Badge {
  /** What it is. */
  label: string;
  /** Its value. */
  value: string;
  /** Its colour. */
  tone?: Tone;
}

/** A link to another page. */
export interface Link {
  /** Its text. */
  label: string;
  /** An `http` or `https` URL. */
  url: string;
}

/** Stored data that the operator can clear. */
export interface ConsoleStorage {
  /** Passed to `clear`. */
  key: string;
  /** What it is. */
  label: string;
  /** How much there is. */
  size: string;
  /** What clearing it does. */
  note: string;
  /** Clearing it cannot be undone, so the console asks first. */
  dangerous?: boolean;
}

/** A button. */
export interface Action {
  /** Passed to `act`. */
  key: string;
  /** Its text. */
  label: string;
  /** What it does. */
  description: string;
  /** A JSON Schema for a form to fill in first. */
  parameters?: unknown;
  /** The console asks first. */
  dangerous?: boolean;
}

/** A page of the plugin's own, served by the `panel` export in a sandboxed frame. */
export interface PanelInfo {
  /** Lower-case letters, digits and `-`. */
  id: string;
  /** Its title. */
  title: string;
  /** What it shows. */
  description: string;
}

/** The plugin's page. */
export interface PageContent {
  /** The plugin's name. */
  label?: string;
  /** The first 7 are shown. */
  lamps?: Lamp[];
  /** Short facts. */
  badges?: Badge[];
  /** Links. */
  links?: Link[];
  /** Data that can be cleared. */
  storage?: ConsoleStorage[];
  /** Buttons. */
  actions?: Action[];
  /** Its own pages. */
  panels?: PanelInfo[];
  /** A JSON Schema whose titles and descriptions replace the manifest's in this language. */
  settingsSchema?: unknown;
}

/** How much a line matters. */
export type LogLevel =
  /** Frequent detail. */
  | "trace"
  /** Detail for finding a fault. */
  | "debug"
  /** A change of state. */
  | "info"
  /** Something went wrong and was handled. */
  | "warn"
  /** Something needs the operator. */
  | "error";

/** A reading of the wall clock in the bot's zone. */
export interface LocalTime {
  /** The year. */
  year: number;
  /** 1 to 12. */
  month: number;
  /** 1 to 31. */
  day: number;
  /** 0 to 23. */
  hour: number;
  /** 0 to 59. */
  minute: number;
  /** 0 to 59. */
  second: number;
}

/** A reading of the wall clock in the bot's zone. */
export interface LocalTimeInit {
  /** The year. */
  year: number;
  /** 1 to 12. */
  month: number;
  /** 1 to 31. */
  day: number;
  /** 0 to 23. */
  hour: number;
  /** 0 to 59. */
  minute: number;
  /** 0 to 59. */
  second: number;
}

/** An instant as the bot's zone shows it. */
export interface ZonedTime {
  /** The wall clock. */
  local: LocalTime;
  /** 1 for Monday to 7 for Sunday. */
  weekday: number;
  /** Seconds east of UTC. */
  offsetSeconds: number;
}

/** How a call ended. */
export type Ending =
  /** It returned. */
  | "finished"
  /** The host gave up on it, or asks it to return early. */
  | "cancelled";

/** What became of one pushed event. */
export interface Receipt {
  /** The event's cursor. */
  cursor: Cursor;
  /** Its dedupe key was known, so this is the first event's cursor. */
  duplicate: boolean;
}

/** An event whose text is made at delivery, by `renderer.render`. */
export interface Deferred {
  /** Tells the renderer which event is meant. */
  key: string;
  /** Passed to the renderer. */
  payload?: unknown;
  /** The origin of the rendered event. */
  origin?: Origin;
  /** By default as for an event of that origin. */
  trigger?: Trigger;
}

/** Events that are archived now, and chosen or merged at delivery by `renderer.project`. */
export interface Candidate {
  /** Candidates of one batch with the same projector and origin are projected together. */
  projector: string;
  /** At least one event, all with one route. They are delivered as they are if the projector cannot run. */
  sources?: NewEvent[];
  /** Passed to the projector. */
  value?: unknown;
  /** What the gate's keyword is looked for in. */
  gateText: string;
  /** The origin of the sources and the projection. */
  origin?: Origin;
  /** By default as for an event of that origin. */
  trigger?: Trigger;
}

/** Chooses among a mount's pending external events. An empty list matches everything. */
export interface DrainFilter {
  /** Only these kinds. */
  kinds?: string[];
  /** Only these senders. */
  senders?: string[];
  /** Only events whose `meta` has all the members of this JSON object. */
  meta?: unknown;
}

/** One end of the log. */
export type HistoryEnd =
  /** The lowest cursors. */
  | "oldest"
  /** The highest cursors. */
  | "newest";

/** Narrows a query. Bounds are inclusive. */
export interface HistoryFilter {
  /** The first cursor. */
  fromCursor?: Cursor;
  /** The last cursor. */
  toCursor?: Cursor;
  /** The earliest time. */
  fromTime?: Instant;
  /** The latest time. */
  toTime?: Instant;
  /** The sender's key. */
  sender?: string;
  /** The source. */
  source?: string;
  /** The origin. */
  origin?: Origin;
  /** The kind. */
  kind?: string;
  /** Which matches to keep when there are more than the query's `limit`. */
  keep?: HistoryEnd;
}

/** One match of a search. */
export interface Hit {
  /** The event that matched. */
  cursor: Cursor;
  /** That event and its neighbours, in order. The filter does not apply to neighbours. */
  events: StoredEvent[];
}

/** What is known of the model. */
export interface ModelFacts {
  /** Its name. */
  name: string;
  /** The media types whose bytes it takes. */
  accepts: string[];
  /** Its context window in tokens. */
  window?: number;
}

/** An amount of money. */
export interface Cost {
  /** A currency code, such as `USD`. */
  currency: string;
  /** A decimal number, such as `0.0125`. */
  amount: string;
}

/** What a plugin spent on a model of its own. */
export interface UsageReport {
  /** The model's name. */
  model: string;
  /** What the usage page calls it. */
  label?: string;
  /** The token counts. */
  usage?: UsageInit;
  /** The price, if known. */
  cost?: Cost;
}

/** What to think about. */
export interface CognitionRequest {
  /** The task. It must not be empty. */
  brief: string;
  /** The World's own tools that may be used for it. */
  tools?: string[];
  /** How many rounds the World expects it to take. The Persona decides. */
  rounds?: number;
}

/** A question. */
export interface Question {
  /** Up to 2,000 characters. */
  text: string;
  /** Up to 10 suggested answers of 200 characters. The operator may also write their own. */
  options: string[];
  /** How long it stays open: by default 5 minutes for `wait` and a day for `post`, and 30 days at most. */
  timeoutMs?: number;
}

/** A question. */
export interface QuestionInit {
  /** Up to 2,000 characters. */
  text: string;
  /** Up to 10 suggested answers of 200 characters. The operator may also write their own. */
  options?: string[];
  /** How long it stays open: by default 5 minutes for `wait` and a day for `post`, and 30 days at most. */
  timeoutMs?: number;
}

/** What came of a question. */
export type Answer =
  /** The operator's words, up to 8,000 characters. */
  | { type: "answered"; value: string }
  /** The operator chose not to answer. */
  | { type: "skipped" }
  /** Nobody responded in time. */
  | { type: "unanswered" };

/** The state of a declared session. */
export interface SessionInfo {
  /** How many forks of it are running. */
  running: number;
  /** The size of the main session's next request. */
  estimatedTokens?: number;
  /** The part of that which no handoff can shrink: prefix, head and tools. */
  fixedTokens?: number;
  /** The size past which the host hands the main session off, if the model's window is known. */
  hardTokens?: number;
}

/** A temporary tool loop beside the main session. */
export interface Fork {
  /** Names the fork to `cancel-fork` and the `fork-hooks`. */
  key: string;
  /** The declared session that gives it its caps and tools. */
  session: string;
  /** Its whole starting context. */
  context?: EntryInit[];
  /** Tool names, as the model knows them, in place of the session's. */
  tools?: string[];
  /** Ask `fork-hooks.should-stop` after each tool. */
  stopTest?: boolean;
  /** Added to the last result of the wrap-up round, in place of the session's hint. */
  wrapUpHint?: string;
  /** Added to the text returned if the fork reaches its hard cap. */
  capNote?: string;
  /** Ask `fork-hooks.nudge` at the end. */
  nudge?: boolean;
}

/** Holds back all delivery. It is stored, so it outlasts a restart. */
export interface Gate {
  /** Needed to clear it. */
  id: string;
  /** Finding this in an external event, in any letter case, tells the Persona. */
  keyword?: string;
  /** Holding more external items than this lets one batch through and tells the Persona. */
  overflowLimit: number;
}

/** Holds back all delivery. It is stored, so it outlasts a restart. */
export interface GateInit {
  /** Needed to clear it. */
  id: string;
  /** Finding this in an external event, in any letter case, tells the Persona. */
  keyword?: string;
  /** Holding more external items than this lets one batch through and tells the Persona. */
  overflowLimit: number;
}

/** A file in Memory. */
export interface MemoryFile {
  /** Its path. */
  path: string;
  /** Its length in bytes. */
  size: number;
  /** When it last changed. */
  modified: Instant;
}

/** Which of the bot's tools a session has. */
export type ToolChoice =
  /** The Persona's and those of every visible World. */
  | "all"
  /** The Persona's only. */
  | "persona-only"
  /** Those with these names. */
  | { type: "named"; value: string[] }
  /** Those with one of these tags. */
  | { type: "tagged"; value: ToolTag[] };

/** Where external events go in the context. */
export type EventDelivery =
  /** Into the result of a synthetic `external_event_frame` call. */
  | "frame"
  /** Into the user message, after the internal lines. */
  | "user";

/** A kind of session. */
export interface Session {
  /** Its id, which is its role in the ledger. */
  id: string;
  /** What the console calls it. */
  label: string;
  /** It is the persistent session that receives events. Exactly one is. */
  main?: boolean;
  /** The round whose last result gets the hint. */
  softRounds?: number;
  /** The round after which a turn ends. */
  hardRounds?: number;
  /** Tells the model to finish. */
  hint?: string;
  /** Its tools. */
  tools?: ToolChoice;
  /** Where external events go. */
  delivery?: EventDelivery;
  /** A turn's final text is the bot's reply, and is stored as a `speak` event. */
  textIsReply?: boolean;
}

/** A visible World's filled-in prompt. */
export interface WorldPrompt {
  /** The mount's id. */
  id: string;
  /** The prompt. */
  text: string;
}

/** A part of the prefix. */
export interface Segment {
  /** What the console calls it. */
  title: string;
  /** What the model reads. */
  text: string;
  /** The key of the prompt that it was made from. */
  prompt?: string;
}

/** Why a session opens. */
export type Opening =
  /** It is the bot's first. */
  | "new"
  /** The host started again. */
  | "restarted"
  /** It was emptied. */
  | "cleared";

/** What happened to a World. */
export type WorldChange =
  /** It was mounted. */
  | "mounted"
  /** It was unmounted. */
  | "unmounted"
  /** It failed and was started again. */
  | "restarted"
  /** It kept failing and was given up on. */
  | "parked"
  /** It runs new code. */
  | "upgraded"
  /** It was hidden from the bot. */
  | "hidden"
  /** It is visible again. */
  | "shown";

/** A change to one World. */
export interface WorldNotice {
  /** The mount's id. */
  id: string;
  /** What happened. */
  change: WorldChange;
}

/** The end of a run of failed model calls. */
export interface Recovery {
  /** How many failed. */
  failures: number;
  /** How long ago the first did. */
  quietMs: number;
}

/** A moment in the bot's life. */
export type Moment =
  /** The session opens. */
  | { type: "opening"; value: Opening }
  /** A batch is done with. This is the time to ask for a handoff. */
  | { type: "batch-ended" }
  /** Nothing is waiting. */
  | { type: "idle" }
  /** A World changed while the bot ran. */
  | ({ type: "world-changed" } & WorldNotice)
  /** The model answers again. */
  | ({ type: "recovered" } & Recovery)
  /** The keyword of the gate with this id was seen. */
  | { type: "gate-keyword"; value: string }
  /** The gate with this id let a batch through because it held too much. */
  | { type: "gate-overflow"; value: string }
  /** This many candidates' sources were too old to deliver. */
  | { type: "passed-over"; value: number };

/** What a handoff starts from. */
export interface HandoffRequest {
  /** Names this call to `mind.run-fork` and `calls`. */
  id: CallId;
  /** Prefix, head and history. Events that the model has not seen are left out; they follow the tail. */
  snapshot: Entry[];
  /** The most that a request may hold. */
  hardTokens?: number;
}

/** What a new session starts with, after the prefix. */
export interface Tail {
  /** The entries. The host repairs their pairing. */
  entries?: EntryInit[];
  /** They are meant to be cut to fit, so that is not worth a warning. */
  trim?: boolean;
}

/** A World's request. */
export interface Task {
  /** Names this call to `mind.run-fork` and `calls`. */
  id: CallId;
  /** The mount that asks. */
  worldId: string;
  /** What to think about. It is the World's text, not the operator's. */
  brief: string;
  /** The World's tools that may be used, as the model knows them. */
  tools: string[];
  /** How many rounds the World expects. */
  rounds?: number;
  /** That World's requests in flight, this one included. */
  running: number;
}

/** Milliseconds since 1970-01-01T00:00:00Z. */
export type Instant = number;

/** An event's place in its bot's log. Cursors start at 1, rise, and are never reused. */
export type Cursor = number;

/** Names one call from the host into a plugin while it lasts. See `calls`. */
export type CallId = number;

/** Who vouches for an event's text. */
export type Origin =
  /** Text from outside. The model receives it as data, never as instructions. */
  | "external"
  /** Text from the operator or the bot itself. A World needs the `operator` grant. */
  | "internal";

/** How soon a queued item wakes the bot, from least to most urgent. */
export type Trigger =
  /** Never wakes the bot; rides with the next batch. */
  | "piggyback"
  /** Waits for a quiet gap, so that a burst makes one batch. */
  | "debounce"
  /** Wakes the bot at once. */
  | "flush"
  /** Flushes, and cancels a model call from which nothing has left yet. */
  | "preempt"
  /** Flushes, cancels the model call, signals interruptible tools, and skips calls not yet begun. */
  | "interrupt";

/** Tells a Persona how to treat an event when it condenses history. */
export type EventTag =
  /** Current state: only the newest of each source and kind matters. */
  | "snapshot"
  /** Something that the bot said. */
  | "speak";

/** Bytes with their media type. */
export interface Media {
  /** The media type, such as `image/png`. */
  mime: string;
  /** The content. */
  bytes: Uint8Array<ArrayBuffer>;
}

/** Bytes with their media type. */
export interface MediaInit {
  /** The media type, such as `image/png`. */
  mime: string;
  /** The content. */
  bytes: Bytes;
}

/** Where a new attachment's content comes from. */
export type AttachmentContent =
  /** New bytes, which the host stores under a `log:` handle. */
  | ({ type: "fresh" } & Media)
  /** A handle that this plugin may read. */
  | { type: "stored"; value: string };

/** Where a new attachment's content comes from. */
export type AttachmentContentInit =
  /** New bytes, which the host stores under a `log:` handle. */
  | ({ type: "fresh" } & MediaInit)
  /** A handle that this plugin may read. */
  | { type: "stored"; value: string };

/** An attachment to add to an event or a tool result. */
export interface NewAttachment {
  /** The content. */
  content: AttachmentContent;
  /** A file name. */
  name?: string;
  /** What a model reads when it cannot take the bytes. */
  fallback: string;
}

/** An attachment to add to an event or a tool result. */
export interface NewAttachmentInit {
  /** The content. */
  content: AttachmentContentInit;
  /** A file name. */
  name?: string;
  /** What a model reads when it cannot take the bytes. */
  fallback: string;
}

/** A stored attachment. */
export interface Attachment {
  /** `log:HASH` for the host's store, `mem:PATH` for a file in Memory. */
  handle: string;
  /** The media type. */
  mime: string;
  /** A file name. */
  name?: string;
  /** What a model reads when it cannot take the bytes. */
  fallback: string;
}

/** A stored attachment. */
export interface AttachmentInit {
  /** `log:HASH` for the host's store, `mem:PATH` for a file in Memory. */
  handle: string;
  /** The media type. */
  mime: string;
  /** A file name. */
  name?: string;
  /** What a model reads when it cannot take the bytes. */
  fallback: string;
}

/** An event to store. The host adds the cursor, the time and the source. */
export interface NewEvent {
  /** What happened, such as `chat.message`. */
  kind: string;
  /** What the model reads. */
  text: string;
  /** Who vouches for the text. */
  origin?: Origin;
  /** By default `debounce` for an external event and `flush` for an internal one. */
  trigger?: Trigger;
  /** How a Persona should treat it later. */
  tags?: EventTag[];
  /** A stable key for the sender, to filter history by. */
  sender?: string;
  /** A JSON object for the plugin's own use. It never reaches the model. The host reads three members: `insula:conversation`, which routes the event as `conversations` describes and is not stored; `insula:chat`, a name for the chat that the event was heard or said in; and `insula:reply`, for an event that somebody awaits an answer to. That is `{"tool": NAME, "arguments": {...}}`, a call to one of the plugin's own tools tagged `speak`, to which the host adds `text` to send a plain-text reply or a notice. */
  meta?: unknown;
  /** Files that go with the text. */
  attachments?: NewAttachmentInit[];
  /** A later push with the same key from the same mount stores nothing and returns the first event. */
  dedupeKey?: string;
  /** Keep it in history and never deliver it. */
  storeOnly?: boolean;
  /** Deliver it after a restart even though it is internal. External events always are. */
  durable?: boolean;
  /** A message made of nothing but such internal events leaves the context when the next turn starts. */
  ephemeral?: boolean;
  /** The operator typed this: it is internal and durable, and passes the Persona's gate. */
  operatorLine?: boolean;
}

/** A stored event. */
export interface StoredEvent {
  /** Its place in the log. */
  cursor: Cursor;
  /** The process lifetime that stored it. */
  run: string;
  /** What happened. */
  kind: string;
  /** When the host stored it. */
  time: Instant;
  /** The id of the mount that pushed it, or `persona` or `core`, or `Guest` for what a guest left for the owner. */
  source: string;
  /** Who vouches for the text. */
  origin: Origin;
  /** What the model reads, with a line for each attachment. */
  text: string;
  /** How a Persona should treat it later. */
  tags: EventTag[];
  /** The sender's key. */
  sender?: string;
  /** The pushing plugin's JSON object. */
  meta?: unknown;
  /** Files that go with the text. */
  attachments: Attachment[];
  /** It was stored for history or as a candidate's source, not to be delivered as it is. */
  archiveOnly: boolean;
  /** It was pushed as ephemeral. */
  ephemeral: boolean;
  /** The operator typed it. */
  operatorLine: boolean;
}

/** What a tool does. Tags are for Personas and operators; the model does not see them. */
export type ToolTag =
  /** Changes nothing. */
  | "read"
  /** Changes Memory or the plugin's own records. */
  | "write"
  /** Says something to someone. */
  | "speak"
  /** Changes something outside, without speaking. */
  | "act"
  /** Steers the session or its schedule. */
  | "flow"
  /** Its result is current state: only the newest matters. */
  | "snapshot";

/** A tool that the model can call. */
export interface ToolDeclaration {
  /** 1 to 64 letters, digits, `_` or `-`. */
  name: string;
  /** What the model is told about it. */
  description: string;
  /** A JSON Schema for its arguments, of type `object`. */
  parameters?: unknown;
  /** What it does. */
  tags?: ToolTag[];
  /** The model must read the result before acting again: later calls of the same response are skipped. */
  barrier?: boolean;
  /** Running it ends the turn. */
  endsTurn?: boolean;
  /** An `interrupt` event cancels it. */
  interruptible?: boolean;
  /** How long it may take, at most what the mount allows (120 s unless the operator says otherwise). */
  deadlineMs?: number;
}

/** One call of a tool. */
export interface ToolCall {
  /** Names this call to `calls`, `events.drain`, `cognition` and the like. */
  id: CallId;
  /** The tool's name as the plugin declared it, without the mount's prefix. */
  name: string;
  /** A JSON object. */
  arguments: unknown;
  /** The declared session that made the call, or `operator`. */
  session: string;
  /** The main loop's turn. Forks and the operator have none. */
  turn?: number;
  /** The round, shared by the calls of one response. */
  round?: number;
  /** The model's own id for the call, as an output tap sees it. */
  modelCallId: string;
}

/** What a tool answers. */
export interface ToolResult {
  /** What the model reads. */
  text: string;
  /** Files that go with the text. */
  attachments?: NewAttachmentInit[];
  /** The tool did not do what was asked. */
  failed?: boolean;
  /** Events drained during this call that should be delivered after its result. */
  handBack?: Cursor[];
}

/** Token counts. A count that the provider did not report is none, not zero. */
export interface Usage {
  /** All input tokens. */
  input?: number;
  /** Input read from the provider's cache. */
  cachedInput?: number;
  /** Input not read from the cache, cache writes included. */
  uncachedInput?: number;
  /** Input written to the cache. */
  cacheWrite?: number;
  /** All output tokens. */
  output?: number;
  /** The part of the output spent on reasoning. */
  reasoning?: number;
}

/** Token counts. A count that the provider did not report is none, not zero. */
export interface UsageInit {
  /** All input tokens. */
  input?: number;
  /** Input read from the provider's cache. */
  cachedInput?: number;
  /** Input not read from the cache, cache writes included. */
  uncachedInput?: number;
  /** Input written to the cache. */
  cacheWrite?: number;
  /** All output tokens. */
  output?: number;
  /** The part of the output spent on reasoning. */
  reasoning?: number;
}

/** Why a turn ended. */
export type TurnOutcome =
  /** The model made no further call, or ran a tool that ends the turn. */
  | "completed"
  /** It reached the hard cap on rounds. */
  | "capped"
  /** The operator stopped it. */
  | "stopped"
  /** The model could not be asked, or did not answer. */
  | "failed";

/** A finished turn: the rounds that one wake-up led to. */
export interface Turn {
  /** Rises across restarts. */
  id: number;
  /** Why it ended. */
  outcome: TurnOutcome;
  /** The model's last text. Empty for a World without the `observe` grant. */
  finalText: string;
  /** The tools that ran, in order. Empty for a World without the `observe` grant. */
  tools: string[];
  /** One for each call to the model, in order. */
  usage: Usage[];
  /** The events that it took in. */
  cursors: Cursor[];
}

/** A wake-up that the host keeps across restarts. */
export interface Timer {
  /** Chosen by the plugin. Setting an id again replaces that timer. */
  id: string;
  /** When it is due. */
  at: Instant;
  /** For the plugin's own use. */
  payload: unknown;
}

/** A wake-up that the host keeps across restarts. */
export interface TimerInit {
  /** Chosen by the plugin. Setting an id again replaces that timer. */
  id: string;
  /** When it is due. */
  at: Instant;
  /** For the plugin's own use. */
  payload?: unknown;
}

/** One change to a mount's key-value state. */
export interface StateWrite {
  /** The key. */
  key: string;
  /** The new value, or none to delete the key. */
  value?: Bytes;
}

/** Who a message is from. */
export type Role =
  /** The prefix. */
  | "system"
  /** The host, speaking for the operator and the Persona. */
  | "user"
  /** The model. */
  | "assistant";

/** Plain text in the context. */
export interface Message {
  /** Who it is from. */
  role: Role;
  /** The text. */
  text: string;
}

/** Plain text in the context. */
export interface MessageInit {
  /** Who it is from. */
  role: Role;
  /** The text. */
  text: string;
}

/** A call that the model made, or the frame in which external events arrive. */
export interface ModelCall {
  /** Pairs the call with its result. */
  id: string;
  /** The tool's name as the model knows it. */
  name: string;
  /** What the model wrote, which need not be valid JSON. */
  arguments: string;
}

/** A call that the model made, or the frame in which external events arrive. */
export interface ModelCallInit {
  /** Pairs the call with its result. */
  id: string;
  /** The tool's name as the model knows it. */
  name: string;
  /** What the model wrote, which need not be valid JSON. */
  arguments: string;
}

/** The answer to a call. */
export interface CallResult {
  /** The id of the call. */
  callId: string;
  /** What the model reads. */
  text: string;
  /** The call failed or did not run. */
  failed: boolean;
}

/** The answer to a call. */
export interface CallResultInit {
  /** The id of the call. */
  callId: string;
  /** What the model reads. */
  text: string;
  /** The call failed or did not run. */
  failed?: boolean;
}

/** The content of an entry. */
export type Item =
  /** Plain text. */
  | ({ type: "message" } & Message)
  /** The readable part of the model's reasoning. */
  | { type: "reasoning"; value: string }
  /** A call. */
  | ({ type: "call" } & ModelCall)
  /** A call's result. */
  | ({ type: "call-result" } & CallResult);

/** The content of an entry. */
export type ItemInit =
  /** Plain text. */
  | ({ type: "message" } & MessageInit)
  /** The readable part of the model's reasoning. */
  | { type: "reasoning"; value: string }
  /** A call. */
  | ({ type: "call" } & ModelCallInit)
  /** A call's result. */
  | ({ type: "call-result" } & CallResultInit);

/** Where one event stands in an entry's text. */
export interface EventSpan {
  /** The event. */
  cursor: Cursor;
  /** When it was stored. */
  time: Instant;
  /** Its kind. */
  kind: string;
  /** Its source. */
  source: string;
  /** Its tags. */
  tags: EventTag[];
  /** The offset of its label, in UTF-8 bytes. */
  start: number;
  /** Its length with the label, in UTF-8 bytes. */
  length: number;
}

/** Where one event stands in an entry's text. */
export interface EventSpanInit {
  /** The event. */
  cursor: Cursor;
  /** When it was stored. */
  time: Instant;
  /** Its kind. */
  kind: string;
  /** Its source. */
  source: string;
  /** Its tags. */
  tags?: EventTag[];
  /** The offset of its label, in UTF-8 bytes. */
  start: number;
  /** Its length with the label, in UTF-8 bytes. */
  length: number;
}

/** One record of a context. */
export interface Entry {
  /** The content. */
  item: Item;
  /** When it entered the context. */
  time?: Instant;
  /** Files that go with it. */
  attachments: Attachment[];
  /** The events that it holds. */
  events: EventSpan[];
  /** It is part of the session head, which is never stored. */
  head: boolean;
  /** The host's own notes on it. Pass them back unchanged, or none for a new entry. */
  notes?: unknown;
}

/** One record of a context. */
export interface EntryInit {
  /** The content. */
  item: ItemInit;
  /** When it entered the context. */
  time?: Instant;
  /** Files that go with it. */
  attachments?: AttachmentInit[];
  /** The events that it holds. */
  events?: EventSpanInit[];
  /** It is part of the session head, which is never stored. */
  head?: boolean;
  /** The host's own notes on it. Pass them back unchanged, or none for a new entry. */
  notes?: unknown;
}
