import { useState } from "preact/hooks";
import { Table, type Column } from "../../ui/Table";
import { Plot, sumAt, type PlotProps } from "./Plot";
import { useUsageText } from "./strings";

interface Props extends PlotProps {
  title: string;
  format: (value: number) => string;
  /** Shown instead when there is nothing to draw. */
  nothing: string;
}

/** A plot that can be read by pointer or by arrow keys, or as a table. */
export function Chart({ title, format, nothing, ...plot }: Props) {
  const m = useUsageText();
  const [asTable, setAsTable] = useState(false);
  const [pointed, setPointed] = useState<number>();
  const { shape, buckets, series } = plot;
  const last = buckets.length - 1;
  const at = pointed === undefined ? undefined : Math.min(pointed, last);
  const hasData = (bucket: number) => series.some(({ values }) => typeof values[bucket] === "number");
  const filled = buckets.map((_, bucket) => bucket).filter(hasData);
  const isEmpty = shape === "bars" ? filled.every((bucket) => sumAt(series, bucket) === 0) : filled.length === 0;
  const word = (value?: number | null) => (typeof value === "number" ? format(value) : "–");

  const figures = series.map(({ name, values }) => ({ title: name, cell: (bucket: number) => word(values[bucket]) }));
  if (shape === "bars" && series.length > 1) {
    figures.push({ title: m.total, cell: (bucket) => word(sumAt(series, bucket)) });
  }
  const columns: Column<number>[] = [
    { title: m.period, cell: (bucket) => buckets[bucket]?.full },
    ...figures.map((figure) => ({ ...figure, kind: "number" as const })),
  ];
  const reading = (bucket: number) =>
    [buckets[bucket]?.full, ...figures.map((figure) => `${figure.title} ${figure.cell(bucket)}`)].join(", ");

  function onKeyDown(event: KeyboardEvent) {
    const now = at ?? last;
    const moves: Partial<Record<string, number>> = {
      ArrowLeft: now - 1,
      ArrowDown: now - 1,
      ArrowRight: now + 1,
      ArrowUp: now + 1,
      Home: 0,
      End: last,
    };
    const next = moves[event.key];
    if (next === undefined) return;
    event.preventDefault();
    setPointed(Math.max(0, Math.min(last, next)));
  }

  function body() {
    if (isEmpty) return <p class="chart-nothing">{nothing}</p>;
    if (asTable) return <Table label={title} columns={columns} rows={filled} rowKey={(bucket) => bucket} />;
    return (
      <>
        <div
          class="plot"
          role="slider"
          tabIndex={0}
          aria-label={title}
          aria-valuemin={0}
          aria-valuemax={last}
          aria-valuenow={at ?? last}
          aria-valuetext={reading(at ?? last)}
          onKeyDown={onKeyDown}
          onFocus={() => setPointed(at ?? last)}
          onBlur={() => setPointed(undefined)}
          onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPointed(undefined)}
        >
          <Plot {...plot} at={at} onPoint={setPointed} />
          {at !== undefined && (
            <div class={at > last / 2 ? "reading before" : "reading"}>
              <b>{buckets[at]?.full}</b>
              {figures.map((figure, place) => (
                <p key={place} class="row" data-series={place < series.length ? place : undefined}>
                  <span class="clip grow">{figure.title}</span> {figure.cell(at)}
                </p>
              ))}
            </div>
          )}
        </div>
        <ul class="bare legend">
          {series.map(({ name }, place) => (
            <li key={place} class="row" data-series={place}>
              <span class="clip">{name}</span>
            </li>
          ))}
        </ul>
      </>
    );
  }

  return (
    <section class="card chart" aria-label={title}>
      <div class="row">
        <h2 class="grow">{title}</h2>
        {!isEmpty && (
          <button class="link" onClick={() => setAsTable(!asTable)}>
            {asTable ? m.asChart : m.asTable}
          </button>
        )}
      </div>
      {body()}
    </section>
  );
}
