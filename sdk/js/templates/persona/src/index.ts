import { definePersona, memory, tool } from "insula";
import * as z from "zod";

const NOTES = "notes.md";

async function readNotes(): Promise<string> {
  const exists = (await memory.files()).some(({ path }) => path === NOTES);
  return exists ? memory.readText(NOTES) : "";
}

export default definePersona({
  id: "plugin-name",
  description: "A helpful Persona that keeps notes.",
  sessions: [{ id: "main", label: "Main", main: true, hardRounds: 16 }],

  prefix: async (worlds) => [
    { title: "Self", text: "You are a helpful assistant. Use `note` for what you want to remember." },
    { title: "Notes", text: await readNotes() },
    ...worlds.map(({ id, text }) => ({ title: id, text })),
  ],

  tools: {
    note: tool({
      description: "Adds a line to your notes, which you see at the start of every later session.",
      input: z.object({ line: z.string().max(500) }),
      tags: ["write"],
      async run({ line }) {
        await memory.write(NOTES, `${await readNotes()}- ${line}\n`);
        return "Noted.";
      },
    }),
  },
});
