// The host's own cost for a call and for a round, which the inner program measures from inside the process.

import { plain, within } from "../support/figures.js";
import { innerFigures } from "../support/programs.js";
import { digits } from "../support/tables.js";

/** A sync costs nothing here. */
const IN_MEMORY = "/dev/shm";

export async function measure(bench) {
  const call = await innerFigures(
    bench,
    ["call", ...(bench.calls ? ["--calls", bench.calls] : [])],
    ["bareMicros", "worldMicros"],
  );
  const ofRound = ["tokens", "records", "requestBytes", "serialiseMicros", "roundMicros"];
  const roundIn = (work) => innerFigures({ ...bench, work }, ["round", "--tokens", bench.tokens], ofRound);
  const [round, unsynced] = [await roundIn(bench.work), await roundIn(IN_MEMORY)];
  return {
    about: "beside a bare async export call in wasmtime, and beside serialising the request",
    baseline: "Floor",
    figures: [
      within("A call into a Rust World", call.worldMicros, "µs", call.bareMicros, 10),
      within(`A round on ${digits(round.tokens)} tokens`, round.roundMicros, "µs", round.serialiseMicros, 3),
      within("  without its waits for the disk", unsynced.roundMicros, "µs", unsynced.serialiseMicros),
      plain("  records in its session", round.records, ""),
      plain("  size of its request", round.requestBytes, "bytes"),
    ],
  };
}
