import { useMessages } from "../i18n";

// Making a formatter costs far more than using one, and a timeline shows hundreds of times.
const cache = new Map<
  string,
  Record<"today" | "earlier" | "exactToday" | "exactEarlier" | "full", Intl.DateTimeFormat>
>();

function formats(locale: string) {
  const found = cache.get(locale) ?? {
    today: new Intl.DateTimeFormat(locale, { timeStyle: "short" }),
    earlier: new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" }),
    exactToday: new Intl.DateTimeFormat(locale, { timeStyle: "medium" }),
    exactEarlier: new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "medium" }),
    full: new Intl.DateTimeFormat(locale, { dateStyle: "full", timeStyle: "long" }),
  };
  cache.set(locale, found);
  return found;
}

/** `exact` adds the seconds. */
export function Time({ ms, exact }: { ms: number; exact?: boolean }) {
  const all = formats(useMessages().locale);
  const [today, earlier] = exact ? [all.exactToday, all.exactEarlier] : [all.today, all.earlier];
  const date = new Date(ms);
  if (Number.isNaN(date.getTime())) return null;
  const short = date.toDateString() === new Date().toDateString() ? today : earlier;
  return (
    <time dateTime={date.toISOString()} title={all.full.format(date)}>
      {short.format(date)}
    </time>
  );
}
