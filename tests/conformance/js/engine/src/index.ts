// What the SDK supplies on top of the engine, for `engine.test.js`. Each tool answers with what it saw, as JSON.

import {
  ask,
  connect,
  defineSettings,
  defineWorld,
  events,
  exec,
  files,
  type PluginError,
  spawn,
  state,
  tool,
} from "insula";
import * as z from "zod";

declare const __cqjs: { runGc(): void; getMemoryUsage(): { mallocSize: number } };

const settings = defineSettings(z.object({ web: z.string(), echo: z.string() }));
const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const observed = new Set<string>();

async function fault(task: () => unknown): Promise<string> {
  try {
    await task();
    return "none";
  } catch (error) {
    const { name, code } = error as PluginError;
    return name === "PluginError" ? code : name;
  }
}

console.info("loaded %s", "early", { at: [1] });

const probes: Record<string, () => unknown> = {
  async globals() {
    const url = new URL("../é?a=1 2", "https://bücher.example/x/y");
    url.searchParams.append("b", "&");
    const decoder = new TextDecoder();
    const bytes = new TextEncoder().encode("🌍");
    const response = Response.json({ a: 1 }, { headers: { "X-One": "1" } });
    return {
      url: url.href,
      text: decoder.decode(bytes.subarray(0, 2), { stream: true }) + decoder.decode(bytes.subarray(2)),
      base64: [btoa("é"), atob("6Q==")],
      clone: structuredClone(new Map([[1, new Date(5)]]))
        .get(1)
        ?.getTime(),
      response: [
        [...response.headers],
        await response.clone().text(),
        await response.json(),
        await fault(() => response.text()),
      ],
      form: await new Request(url, { method: "post", body: url.searchParams }).text(),
      abort: AbortSignal.any([new AbortController().signal, AbortSignal.abort("why")]).reason as unknown,
    };
  },
  async order() {
    const seen: string[] = [];
    const note = (name: string) => seen.push(name);
    const far = setTimeout(note, 3_600_000, "set first, and due last");
    setTimeout(() => Promise.resolve("its promise").then(note), 0);
    setTimeout(note, 0, "second timer");
    clearTimeout(setTimeout(note, 0, "cleared"));
    setTimeout(note, 20, "late");
    queueMicrotask(() => note("microtask"));
    await pause(30);
    await new Promise<void>((resolve) => {
      const ticking = setInterval(() => note("tick") === 6 && (clearInterval(ticking), resolve()), 1);
    });
    await pause(10);
    clearTimeout(far);
    return seen;
  },
  locales: () =>
    Promise.all(
      [
        () => new Date(0).toLocaleString("en-GB", { timeZone: "Asia/Tokyo" }),
        () => new Date(0).toLocaleDateString(undefined, { weekday: "long" }),
        () => new Date(0).toLocaleTimeString("de"),
        () => (1234.5).toLocaleString("de"),
        () => 1234n.toLocaleString("de"),
        () => [1234].toLocaleString("de"),
        () => Uint16Array.of(1234).toLocaleString("de"),
        () => "i".toLocaleUpperCase("tr"),
        () => "I".toLocaleLowerCase("tr"),
        () => "10".localeCompare("9", undefined, { numeric: true }),
        () => [new Date(0).toLocaleString(), 1n.toLocaleString(), ["b", "a"].sort((a, b) => a.localeCompare(b))],
      ].map(fault),
    ),
  zone: () => new Intl.DateTimeFormat("en", { timeZone: "Asia/Tokyo" }).format(0),
  variable: () => process.env.KEY,
  random: () => [Math.random(), crypto.randomUUID()],
  async strays() {
    const lose = async (text: string) => {
      await state.keys();
      throw new Error(text);
    };
    void lose("lost in a task");
    await lose("caught in time").catch(() => {});
    queueMicrotask(() => JSON.parse("lost in a microtask") as unknown);
    setTimeout(() => lose("lost in a timer"));
    return fault(() => events.push({ kind: "a", text: 1 as never }));
  },
  async denied() {
    await pause(1);
    await events.push({ kind: "a", text: "b", origin: "internal" });
  },
  async files() {
    files.makeDirectory("/private/d");
    files.write("/private/d/a", "é".repeat(600_000));
    files.append("/private/d/a", "!");
    files.rename("/private/d/a", "/private/d/b");
    const seen = [files.list("/private/d"), files.stat("/private/d/b").size, files.readText("/private/d/b").slice(-2)];
    const faults = [
      () => files.remove("/private/d"),
      () => files.read("/private/none"),
      () => files.list("/elsewhere"),
    ];
    const codes = await Promise.all(faults.map(fault));
    for (const path of ["/private/d/b", "/private/d"]) files.remove(path);
    return [...seen, codes, files.list("/private")];
  },
  async stream() {
    const abort = new AbortController();
    const { body } = await fetch(`http://${settings.get().web}/unfinished`, { signal: abort.signal });
    const reader = body!.pipeThrough(new TextDecoderStream()).getReader();
    const { value } = await reader.read();
    abort.abort();
    const silent = () => fetch(`http://${settings.get().web}/silent`, { signal: AbortSignal.timeout(200) });
    return [value, await fault(() => reader.read()), await fault(silent)];
  },
  async unread() {
    const kept = [];
    while (kept.length < 100) kept.push(await fetch(`http://${settings.get().web}/`));
    return kept[0]?.text();
  },
  async tcp() {
    const { hostname, port } = new URL(`tcp://${settings.get().echo}`);
    using connection = await connect({ host: hostname, port: Number(port) });
    const waited = await fault(() => connection.readLine(AbortSignal.timeout(10)));
    await connection.write("one\r\n世界\nlast");
    await connection.end();
    return [waited, await Array.fromAsync(connection.lines())];
  },
  async programs() {
    const child = await spawn("cat");
    await child.write("ping");
    const { value } = await child.read();
    await child.stop();
    const rest = await Array.fromAsync(child);
    return [await exec("cat", [], { input: "世界" }), new TextDecoder().decode(value as Uint8Array), rest];
  },
  question: () => ask.wait({ text: "Which?", options: ["this", "that"] }),
  observed: () => [...observed],
  async memory() {
    for (let round = 0; round < 200; round++)
      await Promise.all([state.keys(), pause(0), fault(() => fetch("nowhere"))]);
    __cqjs.runGc();
    return __cqjs.getMemoryUsage().mallocSize;
  },
};

const asTool = (probe: () => unknown) => tool({ description: "A probe.", run: async () => ({ saw: await probe() }) });

export default defineWorld({
  id: "engine",
  settings,
  prompt: "The server is {{web}}.",
  variables: () => settings.get(),
  privateFolder: true,
  grants: { network: ["setting:web", "setting:echo"], inbound: {}, observe: true, process: { programs: ["cat"] } },
  tools: Object.fromEntries(Object.entries(probes).map(([name, probe]) => [name, asTool(probe)])),
  observe: (_, { type }) => void observed.add(type),
  inbound: async (request) => Response.json([request.method, request.url, await request.text()], { status: 202 }),
  page: () => ({ panels: [{ id: "board", title: "Board", description: "A panel." }] }),
  panelAsset: (panel, path) => ({ mime: "text/plain", bytes: `${panel} ${path}` }),
  panelInvoke: (_, method, input) => ({ method, input }),
  panelStream: (panel, socket) => socket.send(`news of ${panel}`),
  async serveSocket(_, socket) {
    for await (const message of socket) await socket.send(message);
  },
});
