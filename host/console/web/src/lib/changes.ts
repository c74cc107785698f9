import { emitter } from "./emitter";

/** Fires when anything on the host may have changed. Whatever is on screen then fetches itself again. */
export const changes = emitter();

/** Fires when the host has taken a form. An answer that was on its way by then may show what was there before. */
export const saves = emitter();

const MIN_GAP_MS = 200;

/** Runs `work` one at a time; any number of requests during a run or just after it lead to one more. */
export function coalesce(work: () => Promise<void>): () => void {
  let wanted = false;
  let running = false;

  async function drain() {
    running = true;
    while (wanted) {
      wanted = false;
      await work();
      await new Promise((resolve) => setTimeout(resolve, MIN_GAP_MS));
    }
    running = false;
  }

  return () => {
    wanted = true;
    if (!running) void drain();
  };
}
