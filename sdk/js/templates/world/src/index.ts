import { defineWorld, tool } from "insula";
import * as z from "zod";

export default defineWorld({
  id: "plugin-name",
  description: "Greets people.",
  tools: {
    greet: tool({
      description: "Greets someone by name.",
      input: z.object({ name: z.string().describe("Whom to greet.") }),
      run: ({ name }) => `Hello, ${name}!`,
    }),
  },
});
