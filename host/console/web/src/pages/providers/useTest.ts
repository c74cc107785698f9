import { useEffect, useRef } from "preact/hooks";
import { providerApi } from "./api";

/** A provider's test, which ends when it is cancelled or its page is left. It then gives no result. */
export function useTest() {
  const running = useRef<AbortController>();
  const cancel = () => running.current?.abort();
  useEffect(() => () => running.current?.abort(), []);

  async function run(provider: string, bot: string) {
    const { signal } = (running.current = new AbortController());
    try {
      return await providerApi.test(provider, bot, signal);
    } catch (cause) {
      if (signal.aborted) return undefined;
      throw cause;
    }
  }

  return { run, cancel };
}
