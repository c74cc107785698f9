import { useRef, useState } from "preact/hooks";
import { changes } from "./changes";
import { messageOf } from "./errors";

export interface Action {
  busy: boolean;
  error?: string;
  /** Does nothing while an earlier run is under way. */
  run: (work: () => Promise<unknown>) => void;
  /** Forgets the error. */
  reset: () => void;
}

/** Tracks something that the operator asked for, and refreshes the screen after it. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  // State would lag behind a double click.
  const running = useRef(false);

  async function attempt(work: () => Promise<unknown>) {
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: messageOf(error) });
    }
    running.current = false;
    changes.emit();
  }

  return {
    ...state,
    reset: () => setState(({ busy }) => ({ busy })),
    run(work) {
      if (!running.current) void attempt(work);
    },
  };
}
