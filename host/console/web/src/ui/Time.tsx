import { useMessages } from "../i18n";

// Making a formatter costs far more than using one, and a timeline shows hundreds of times.
const cache = new Map<string, Record<"today" | "earlier" | "full", Intl.DateTimeFormat>>();

function formats(locale: string) {
  const found = cache.get(locale) ?? {
    today: new Intl.DateTimeFormat(locale, { timeStyle: "short" }),
    earlier: new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" }),
    full: new Intl.DateTimeFormat(locale, { dateStyle: "full", timeStyle: "long" }),
  };
  cache.set(locale, found);
  return found;
}

export function Time({ ms }: { ms: number }) {
  const { today, earlier, full } = formats(useMessages().locale);
  const date = new Date(ms);
  if (Number.isNaN(date.getTime())) return null;
  const short = date.toDateString() === new Date().toDateString() ? today : earlier;
  return (
    <time dateTime={date.toISOString()} title={full.format(date)}>
      {short.format(date)}
    </time>
  );
}
