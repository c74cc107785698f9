import { store, useStore } from "../lib/store";
import { HostText } from "./HostText";
import { Icon } from "./Icon";

const SHOWN_MS = 4000;

const latest = store<{ text: string; tone: "good" | "bad" } | undefined>(undefined);
let timer: number | undefined;

/** Says for a moment that something is done. An error that needs reading belongs beside its cause instead. */
export function toast(text: string, tone: "good" | "bad" = "good"): void {
  latest.set({ text, tone });
  clearTimeout(timer);
  timer = setTimeout(() => latest.set(undefined), SHOWN_MS);
}

export function Toasts() {
  const shown = useStore(latest);
  return (
    <div class="toasts" aria-live="polite">
      {shown && (
        <p class={`toast ${shown.tone}`}>
          <Icon name={shown.tone === "good" ? "check" : "warning"} /> <HostText text={shown.text} />
        </p>
      )}
    </div>
  );
}
