import { useMessages } from "../i18n";

/** Leave a handler out where there is nothing more in that direction. */
export function Pager({ onNewer, onOlder }: { onNewer?: () => void; onOlder?: () => void }) {
  const m = useMessages().common;
  if (!onNewer && !onOlder) return null;
  return (
    <div class="pager" role="group" aria-label={m.pager}>
      <button type="button" disabled={!onNewer} onClick={onNewer}>
        {m.newer}
      </button>
      <button type="button" disabled={!onOlder} onClick={onOlder}>
        {m.older}
      </button>
    </div>
  );
}
