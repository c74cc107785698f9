// Serves the contract's exports from a plugin's definition.

import type { Exports, InboundRequest, MediaInit, Prompt } from "./contract/generated.js";
import { PluginError, Refusal, toPluginError } from "./errors.js";
import { background, type CallScope, host, platform } from "./platform.js";
import type { Current, Plugin } from "./plugin.js";
import { type Cancellable, checkTools } from "./tool.js";
import { serveSocket } from "./web/websocket.js";

const current = async <T>(value: Current<T>) => (typeof value === "function" ? (value as () => T)() : value);

function lacks(what: string): never {
  throw new Refusal("not-found", `this plugin has no ${what}`);
}

/** Runs a call that the host can cancel. The SDK's functions find its id and its signal by themselves. */
async function within<Given extends { id: number }, T>(
  { id, ...given }: Given,
  task: (given: Omit<Given, "id"> & Cancellable) => T,
): Promise<Awaited<T>> {
  const cancellation = new AbortController();
  const scope: CallScope = { id, signal: cancellation.signal, returned: false };
  background(async () => {
    if ((await host().calls.ended(id)) === "cancelled" && !scope.returned)
      cancellation.abort(new DOMException("the call was cancelled", "AbortError"));
  });
  try {
    return await platform().scopes.run(scope, () => task({ ...given, signal: cancellation.signal }));
  } finally {
    scope.returned = true;
  }
}

const WORLD_PROMPT = { key: "world", title: "World", description: "What the bot is told about this World." };
const GUEST_PROMPT = {
  key: "guest",
  title: "World, for guests",
  description: "What a guest's conversation is told about this World.",
};

function promptOf(names: typeof WORLD_PROMPT, template?: string): Prompt[] {
  if (!template) return [];
  const used = new Set(Array.from(template.matchAll(/\{\{([^{}|]+)[^{}]*\}\}/g), ([, name = ""]) => name.trim()));
  return [{ ...names, template, variables: [...used].map((name) => ({ name, description: "" })) }];
}

function toRequest({ method, path, query, headers, body }: InboundRequest): Request {
  const url = `http://localhost${path}${query && `?${query}`}`;
  return new Request(url, { method, headers, body: ["GET", "HEAD"].includes(method) ? null : body });
}

async function toMedia(answer: unknown): Promise<MediaInit> {
  if (!(answer instanceof Response)) return { mime: "application/json", bytes: JSON.stringify(answer) ?? "null" };
  return { mime: answer.headers.get("content-type") ?? "application/octet-stream", bytes: await answer.arrayBuffer() };
}

/** Puts the stack of a hook's or a tool's exception in the log. */
export function logFailure(name: string, thrown: unknown): void {
  if (thrown instanceof Refusal || toPluginError(thrown).code === "cancelled") return;
  host().log.write(thrown instanceof PluginError ? "warn" : "error", `${name} failed: ${platform().format(thrown)}`);
}

export function exportsOf({ definition: plugin }: Plugin): Exports {
  const stopping = new AbortController();
  const tools = async () => checkTools(await current(plugin.tools ?? {}));
  let isStarted = false;
  const variables = async () => {
    try {
      return plugin.variables === undefined ? {} : ((await current(plugin.variables)) ?? undefined);
    } catch (thrown) {
      // The preview before approval has no settings and is denied everything, so its prompt stays unfilled.
      if (isStarted || !(thrown instanceof PluginError)) throw thrown;
      return {};
    }
  };
  return {
    plugin: {
      describe: async () => ({
        tools: Object.entries(await tools()).map(([name, { declaration }]) => ({ name, ...declaration })),
        prompts: [
          ...promptOf(WORLD_PROMPT, plugin.prompt),
          ...promptOf(GUEST_PROMPT, plugin.guestPrompt),
          ...(await current(plugin.prompts ?? [])),
        ],
        variables: await variables(),
        tap: await current(plugin.tapMode ?? "off"),
      }),
      call: (given) =>
        within(given, async ({ arguments: input, ...call }) => {
          const [, tool] = Object.entries(await tools()).find(([name]) => name === call.name) ?? [];
          if (!tool) throw new Refusal("not-found", `there is no tool named ${JSON.stringify(call.name)} now`);
          return tool.call(input, call);
        }),
    },
    lifecycle: {
      async start() {
        isStarted = true;
        await plugin.start?.();
      },
      async run() {
        try {
          await plugin.run?.(stopping.signal);
        } catch (thrown) {
          if (!stopping.signal.aborted) throw thrown;
          logFailure("run", thrown);
        }
      },
      settingsChanged: async () => plugin.settingsChanged?.(),
      async stop() {
        stopping.abort(new DOMException("the plugin is stopping", "AbortError"));
        return (await plugin.stop?.()) ?? [];
      },
    },
    timerHandler: { due: async (timer) => (await plugin.timerDue?.(timer)) ?? {} },
    renderer: {
      render: async (key, payload) => (plugin.render ? plugin.render(key, payload) : lacks("renderer")),
      project: async (key, candidates) => (plugin.project ? plugin.project(key, candidates) : lacks("projector")),
    },
    notices: { notify: async (notice) => plugin.notify?.(notice) },
    tap: { receive: async (steps) => plugin.tap?.(steps) },
    observer: {
      observe: async (place, observation) => plugin.observe?.(place, observation),
      sessionStarted: async (place, facts) => (await plugin.sessionStarted?.(place, facts)) ?? undefined,
      messageAdded: async (place, message) => (await plugin.messageAdded?.(place, message)) ?? undefined,
    },
    chat: { receive: async (text, attachments) => (plugin.chat ? plugin.chat(text, attachments) : lacks("chat")) },
    inbound: {
      async handle(request) {
        const response = await (plugin.inbound ? plugin.inbound(toRequest(request)) : lacks("handler for requests"));
        if (!(response instanceof Response)) throw new TypeError("`inbound` must return a Response");
        return { status: response.status, headers: response.headers, body: await response.arrayBuffer() };
      },
    },
    inboundSocket: {
      serve: (request, handle) =>
        serveSocket(handle, (socket) =>
          plugin.serveSocket
            ? plugin.serveSocket(toRequest(request), socket)
            : lacks("handler for WebSocket connections"),
        ),
    },
    console: {
      page: async (language) => (await plugin.page?.(language)) ?? {},
      clear: async (key, language) => (plugin.clear ? plugin.clear(key, language) : lacks("such stored data")),
      act: async (...given) => (plugin.act ? plugin.act(...given) : lacks("such action")),
    },
    panel: {
      asset: async (...given) => (plugin.panelAsset ? plugin.panelAsset(...given) : lacks("such panel")),
      invoke: async (...given) =>
        toMedia(await (plugin.panelInvoke ? plugin.panelInvoke(...given) : lacks("such panel"))),
      serve: (panel, handle) =>
        serveSocket(handle, (socket) => (plugin.panelStream ? plugin.panelStream(panel, socket) : lacks("such panel"))),
    },
    persona: {
      sessions: () => current(plugin.sessions ?? []),
      prefix: async (worlds) => plugin.prefix?.(worlds) ?? [],
    },
    personaHooks: {
      onMoment: async (moment) => plugin.onMoment?.(moment),
      onDelivery: async (events) =>
        ((await plugin.onDelivery?.(events)) ?? []).map((line) => ({ origin: "internal", ...line })),
      sessionHead: async () => plugin.sessionHead?.() ?? [],
      onHandoff: async (given) => (await within(given, (request) => plugin.onHandoff?.(request))) ?? undefined,
    },
    forkHooks: {
      shouldStop: async (fork) => plugin.shouldStop?.(fork) ?? false,
      nudge: async (fork, lastText) => (await plugin.nudge?.(fork, lastText)) ?? undefined,
    },
    thinker: {
      think: (given) =>
        within(given, (task) => {
          if (plugin.think) return plugin.think(task);
          throw new Refusal("denied", "this Persona does not think for Worlds");
        }),
    },
  };
}
