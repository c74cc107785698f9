import { conversations, definePersona, memory, message, mind, sleep, tool } from "insula";
import * as z from "zod";

const fork = (text: string, tools: string[]) =>
  mind.runFork({ key: "side", session: "side", context: [message("user", text)], tools });

export default definePersona({
  id: "conformance-persona",
  sessions: [
    { id: "main", label: "Main", main: true, textIsReply: true },
    { id: "side", label: "Side", hardRounds: 4 },
  ],
  prefix: (worlds) => [
    { title: "self", text: conversations.isMain() ? "I conform. 世界" : "I receive guests." },
    ...worlds.map(({ id, text }) => ({ title: id, text })),
  ],

  onDelivery(events) {
    if (events.some(({ text }) => text.includes("boom"))) throw new Error("boom");
    return events.filter(({ text }) => text.includes("ping")).map(() => ({ kind: "conformance.pong", text: "pong" }));
  },
  async onHandoff({ snapshot }) {
    return { entries: [message("user", await fork(`Sum up ${snapshot.length} entries.`, ["jot"]))] };
  },
  think: ({ brief, tools }) => fork(brief, tools),

  tools: {
    jot: tool({
      description: "Writes a note, and reads it back.",
      input: z.object({ text: z.string() }),
      async run({ text }) {
        await sleep(10);
        await memory.write("jot.md", text);
        return memory.readText("jot.md");
      },
    }),
  },
});
