import { useWords } from "../i18n/words";
import { duration } from "../lib/format";
import { Facts } from "../ui/Facts";
import { Time } from "../ui/Time";
import { costOf, estimateOf, roleOf, type UsageRow } from "./ledger";
import { Outcome, Reason } from "./Outcome";
import { useRequestText } from "./strings";

export function AttemptFacts({ attempt }: { attempt: UsageRow }) {
  const m = useRequestText();
  const words = useWords();
  const { meters } = attempt;

  function tokens(total: number | null | undefined, shares: (keyof typeof m.shares)[]) {
    if (total === null || total === undefined) return m.unreported;
    const parts = shares.flatMap((share) => (meters[share] ? m.shares[share](meters[share]) : []));
    return [m.tokens(total), ...parts].join(" · ");
  }

  return (
    <Facts
      items={[
        [
          m.time,
          <>
            <Time ms={attempt.ts} exact /> · {duration(attempt.elapsedMs)}
          </>,
        ],
        [m.outcome, <Outcome attempt={attempt} />],
        [m.reason, attempt.error && <Reason text={attempt.error} />],
        [m.role, attempt.diagnostic ? m.test : roleOf(attempt)],
        [m.model, [attempt.provider, words.host(attempt.model)].filter(Boolean).join(" · ")],
        [m.world, attempt.world],
        [m.input, tokens(meters.input, ["cachedInput", "cacheWrite"])],
        [m.output, tokens(meters.output, ["reasoning"])],
        [m.cost, costOf(attempt) || (attempt.charges.some(({ complete }) => !complete) ? m.unreported : m.unpriced)],
        [m.estimate, estimateOf(attempt)],
        [m.listPrice, costOf(attempt, "equivalent")],
        [m.tier, attempt.serviceTier],
        [m.cache, attempt.cause && m.causes[attempt.cause]],
      ]}
    />
  );
}
