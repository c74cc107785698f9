import { messageOf } from "../lib/errors";
import { useAction } from "../lib/useAction";
import { useSettled } from "../lib/useSettled";

export interface CardProps {
  bot: string;
  /** Its place in the list. */
  place: number;
  /** The list shows the failure, because a request that expired is gone by the time its answer fails. */
  onFailure: (text?: string) => void;
}

export function useAnswer({ place, onFailure }: CardProps) {
  const action = useAction();
  // When the card above goes, this one slides under the pointer.
  const settled = useSettled(String(place));

  function give(work: () => Promise<unknown>) {
    onFailure(undefined);
    action.run(() => work().catch((error: unknown) => onFailure(messageOf(error))));
  }

  return { give, settled, busy: action.busy };
}
