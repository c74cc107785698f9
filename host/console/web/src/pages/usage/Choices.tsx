import { setQuery } from "../../app/route";
import { Filter, Narrowing, Toolbar } from "../../ui/Toolbar";
import type { Grouping, Period, Report } from "./report";
import { useUsageText } from "./strings";

interface Props {
  period: Period;
  grouping: Grouping;
  report?: Report;
  conversation?: string;
}

export function Choices({ period, grouping, report, conversation }: Props) {
  const m = useUsageText();
  const { range, from, to } = period;
  const setPeriod = (changes: Record<string, string>) => setQuery({ range: "", from: "", to: "", ...changes });
  // Currencies are never converted, nor list prices added to real ones, so the charts show one of each at a time.
  const ledgers = new Map(
    (report ? [...report.balances, report] : []).map(({ basis, currency }) => [
      `${basis} ${currency}`,
      basis === "equivalent" ? m.listPrice(currency) : currency,
    ]),
  );

  const day = (name: "from" | "to") => (
    <input
      type="date"
      aria-label={m[name]}
      value={period[name]}
      onChange={({ currentTarget: { value } }) => value && setPeriod({ from, to, [name]: value })}
    />
  );

  return (
    <Toolbar label={m.choices}>
      <Filter
        label={m.range}
        value={range}
        options={Object.entries(m.ranges)}
        onChange={(chosen) => setPeriod(chosen === "custom" ? { from, to } : { range: chosen })}
      />
      {range === "custom" && day("from")}
      {range === "custom" && day("to")}
      <Filter
        label={m.grouping}
        value={grouping}
        options={Object.entries(m.groupings)}
        onChange={(by) => setQuery({ by })}
      />
      {report && ledgers.size > 1 && (
        <Filter
          label={m.currency}
          value={`${report.basis} ${report.currency}`}
          options={[...ledgers]}
          onChange={(chosen) => {
            const [basis, ...currency] = chosen.split(" ");
            setQuery({ basis, currency: currency.join(" ") });
          }}
        />
      )}
      {conversation && <Narrowing text={conversation} onDrop={() => setQuery({ conversation: "" })} />}
    </Toolbar>
  );
}
