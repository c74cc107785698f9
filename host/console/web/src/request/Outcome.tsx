import { Badge, type Tone } from "../ui/Badge";
import type { UsageRow } from "./ledger";
import { useRequestText } from "./strings";

const TONES: Record<UsageRow["outcome"], Tone> = {
  completed: "good",
  incomplete: "warn",
  failed: "bad",
  aborted: "neutral",
  discarded: "neutral",
};

export function Outcome({ attempt: { outcome, status } }: { attempt: UsageRow }) {
  const m = useRequestText();
  const why = status === 0 ? m.noConnection : status && status >= 400 ? `HTTP ${status}` : undefined;
  return <Badge tone={TONES[outcome]}>{[m.outcomes[outcome], why].filter(Boolean).join(" · ")}</Badge>;
}
