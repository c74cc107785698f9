import { useEffect, useRef } from "preact/hooks";
import type { World } from "../../api/types";
import { changes, coalesce } from "../../lib/changes";
import { useAction, type Action } from "../../lib/useAction";
import { worldApi } from "./api";

/** What can make an action on a mount fail, as the host has it now. Undefined if the host does not say. */
async function readFacts(bot: string, id: string, signal?: AbortSignal): Promise<string | undefined> {
  try {
    const { state, error, revision, digest, secretsSet, revoked, update } = await worldApi(bot, id).get(signal);
    return JSON.stringify([state, error, revision, digest, secretsSet, revoked, update]);
  } catch {
    return undefined;
  }
}

/**
 * Its error lasts as long as the mount stays as it was at the failure, and never repeats what the mount says itself.
 * The host is asked about that, because `world` can be older than the failure, and can skip a state altogether.
 */
export function useMountAction(bot: string, world: World): Action {
  const action = useAction();
  const reset = useRef(action.reset).current;
  const atFailure = useRef<string>();
  const { id } = world;
  const { error } = action;

  useEffect(() => {
    if (error === undefined) return;
    const controller = new AbortController();
    const compare = coalesce(async () => {
      const now = await readFacts(bot, id, controller.signal);
      if (now !== undefined && now !== atFailure.current) reset();
    });
    compare();
    const unlisten = changes.listen(compare);
    return () => {
      unlisten();
      controller.abort();
    };
  }, [bot, id, error, reset]);

  async function notingFailure(work: () => Promise<unknown>) {
    try {
      await work();
    } catch (cause) {
      atFailure.current = await readFacts(bot, id);
      throw cause;
    }
  }

  const isRepeated = [world.error, world.update?.reason].some((own) => own && error?.endsWith(own));
  return { ...action, error: isRepeated ? undefined : error, run: (work) => action.run(() => notingFailure(work)) };
}
