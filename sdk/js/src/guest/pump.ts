// Runs every export's body in one long-lived task of the component model.
//
// The engine gives a waiting import to whichever task happens to be running. Only that task can cancel it, the host
// fails it if that task's tool call is cancelled, and an export that waits for another's promise is never woken.
// With one task, promises behave as they do in any event loop. The other tasks only wait for their answers.

declare const wit: {
  Future(): {
    readable: { read(): Promise<unknown>; drop(): void };
    writable: { write(value: number): Promise<unknown>; drop(): void };
  };
};

/** `rung` resolves in the task that made the bell, whichever task rings it. */
function bell() {
  const { readable, writable } = wit.Future();
  return {
    rung: readable.read().then(() => readable.drop()),
    ring: () => void writable.write(0).then(() => writable.drop()),
  };
}

const jobs: (() => void)[] = [];
let isPumping = false;
let wake: (() => void) | undefined;

function pump(): void {
  const { ring, rung } = bell();
  [isPumping, wake] = [true, ring];
  void rung.then(pump);
  for (const job of jobs.splice(0)) job();
}

export function onMainTask<T>(body: () => PromiseLike<T>): Promise<T> {
  const { ring, rung } = bell();
  let answer: PromiseLike<T>;
  jobs.push(() => void (answer = body()).then(ring, ring));
  const ringPump = wake;
  wake = undefined;
  // The first export's task stays on, after its answer, as the main one.
  if (isPumping) ringPump?.();
  else pump();
  return rung.then(() => answer);
}
