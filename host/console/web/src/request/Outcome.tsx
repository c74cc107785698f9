import { SettingNames } from "../app/SettingNames";
import { Badge, type Tone } from "../ui/Badge";
import { HostText } from "../ui/HostText";
import type { UsageRow } from "./ledger";
import { useRequestText } from "./strings";

const TONES: Record<UsageRow["outcome"], Tone> = {
  completed: "good",
  incomplete: "warn",
  failed: "bad",
  aborted: "neutral",
  discarded: "neutral",
};

export function Outcome({ attempt: { outcome, status, stopped } }: { attempt: UsageRow }) {
  const m = useRequestText();
  const why = status === 0 ? m.noConnection : status && status >= 400 ? `HTTP ${status}` : undefined;
  return (
    <Badge tone={TONES[outcome]}>{[stopped ? m.stopped : m.outcomes[outcome], why].filter(Boolean).join(" · ")}</Badge>
  );
}

/** Why an attempt gave no answer. */
export function Reason({ text }: { text: string }) {
  return (
    <SettingNames>
      <HostText text={text} />
    </SettingNames>
  );
}
