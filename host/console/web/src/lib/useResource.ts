import { useEffect, useRef, useState } from "preact/hooks";
import { changes, coalesce, saves } from "./changes";
import { messageOf } from "./errors";

export interface Resource<T> {
  /** The last good answer, which outlives a failed refresh. */
  data?: T;
  error?: string;
  retry: () => void;
}

type Load<T> = (signal: AbortSignal) => Promise<T>;

/**
 * Loads something and, unless `live` is off, again after each change and at any interval that is given.
 * A new `load` starts afresh, so keep it stable.
 */
export function useResource<T>(load: Load<T>, { live = true, everyMs = 0 } = {}): Resource<T> {
  const [state, setState] = useState<{ load: Load<T>; data?: T; error?: string }>({ load });
  const refresh = useRef<() => void>();

  useEffect(() => {
    const controller = new AbortController();
    const ended = () => controller.signal.aborted;
    let data: T | undefined;
    let saveCount = 0;
    const uncount = saves.listen(() => saveCount++);

    async function loadSinceLastSave(): Promise<T> {
      const before = saveCount;
      const answer = await load(controller.signal);
      return before === saveCount ? answer : loadSinceLastSave();
    }

    refresh.current = coalesce(async () => {
      if (ended()) return;
      let error: string | undefined;
      try {
        data = await loadSinceLastSave();
      } catch (cause) {
        error = messageOf(cause);
      }
      if (!ended()) setState({ load, data, error });
    });
    refresh.current();
    const unlisten = live ? changes.listen(refresh.current) : undefined;
    const timer = live && everyMs ? setInterval(() => document.hidden || refresh.current?.(), everyMs) : undefined;
    return () => {
      clearInterval(timer);
      unlisten?.();
      uncount();
      controller.abort();
    };
  }, [load, live, everyMs]);

  function retry() {
    setState((old) => ({ ...old, error: undefined }));
    refresh.current?.();
  }

  return state.load === load ? { data: state.data, error: state.error, retry } : { retry };
}
