import { useEffect, useRef } from "preact/hooks";
import type { World } from "../../api/types";
import { useAction, type Action } from "../../lib/useAction";

/** Its error lasts only as long as the mount stays as it was, and never repeats the mount's own. */
export function useMountAction(world: World): Action {
  const action = useAction();
  const reset = useRef(action.reset).current;
  const { state, error, revision, digest, secretsSet, revoked, update } = world;
  const facts = JSON.stringify([state, error, revision, digest, secretsSet, revoked, update]);
  useEffect(reset, [reset, facts]);
  return { ...action, error: action.error === error ? undefined : action.error };
}
