import { useLayoutEffect, useRef, useState } from "preact/hooks";

const HEIGHT = 190;
const MARGIN = { top: 10, right: 6, bottom: 22 };
const DIGIT_PX = 7;
const LABEL_PX = 84;
const WIDEST_BAR = 44;

export interface Series {
  name: string;
  /** One for each bucket. Null where there is nothing to measure. */
  values: (number | null)[];
}

export interface PlotProps {
  /** Bars are stacked. Lines are shares, from 0 to 1. */
  shape: "bars" | "lines";
  buckets: { short: string; full: string }[];
  series: Series[];
  tick: (value: number) => string;
}

export function sumAt(series: Series[], bucket: number): number {
  return series.reduce((sum, { values }) => sum + (values[bucket] ?? 0), 0);
}

/** Round figures from zero to at least `top`. */
function ticksTo(top: number): number[] {
  const magnitude = 10 ** Math.floor(Math.log10(top / 4));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude * 4 >= top) ?? 10);
  return Array.from({ length: Math.ceil(top / step) + 1 }, (_, index) => index * step);
}

/** Drawn at its real size, so that its text is as large on a phone as anywhere. */
function useWidth() {
  const box = useRef<SVGSVGElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (box.current?.parentElement) observer.observe(box.current.parentElement);
    return () => observer.disconnect();
  }, []);
  return { box, width };
}

export function Plot({
  shape,
  buckets,
  series,
  tick,
  at,
  onPoint,
}: PlotProps & { at?: number; onPoint: (bucket: number) => void }) {
  const { box, width } = useWidth();
  const ticks = ticksTo(shape === "lines" ? 1 : Math.max(...buckets.map((_, index) => sumAt(series, index))) || 4);
  const left = Math.max(...ticks.map((value) => tick(value).length)) * DIGIT_PX + 14;
  const slot = Math.max(0, width - left - MARGIN.right) / buckets.length;
  const floor = HEIGHT - MARGIN.bottom;
  const x = (bucket: number) => left + (bucket + 0.5) * slot;
  const y = (value: number) => floor - (value / (ticks.at(-1) ?? 1)) * (floor - MARGIN.top);
  const every = Math.ceil(LABEL_PX / (slot || 1));
  const bar = Math.min(slot * 0.72, WIDEST_BAR);

  function point({ clientX, currentTarget }: { clientX: number; currentTarget: SVGSVGElement }) {
    const bucket = Math.floor((clientX - currentTarget.getBoundingClientRect().left - left) / slot);
    onPoint(Math.max(0, Math.min(buckets.length - 1, bucket)));
  }

  const bars = ({ values }: Series, place: number) =>
    values.map((value, bucket) => {
      if (!value) return null;
      const top = y(sumAt(series.slice(0, place + 1), bucket));
      return <rect key={bucket} x={x(bucket) - bar / 2} y={top} width={bar} height={floor - y(value)} />;
    });

  function line({ values }: Series) {
    const steps = values.map((value, bucket) =>
      value === null ? "" : `${typeof values[bucket - 1] === "number" ? "L" : "M"}${x(bucket)} ${y(value)}`,
    );
    return (
      <>
        <path d={steps.join("")} />
        {values.map((value, bucket) => value !== null && <circle key={bucket} cx={x(bucket)} cy={y(value)} r={2.5} />)}
      </>
    );
  }

  return (
    <svg ref={box} height={HEIGHT} aria-hidden="true" onPointerMove={point} onPointerDown={point}>
      {at !== undefined && (
        <rect class="pointed" x={x(at) - slot / 2} y={MARGIN.top} width={slot} height={floor - MARGIN.top} />
      )}
      {ticks.map((value) => (
        <g key={value} class="axis">
          <line x1={left} x2={left + slot * buckets.length} y1={y(value)} y2={y(value)} />
          <text x={left - 6} y={y(value) + 4} text-anchor="end">
            {tick(value)}
          </text>
        </g>
      ))}
      {buckets.map(
        ({ short }, bucket) =>
          bucket % every === 0 &&
          x(bucket) < width - 20 && (
            <text key={bucket} x={x(bucket)} y={HEIGHT - 5} text-anchor="middle">
              {short}
            </text>
          ),
      )}
      {series.map((each, place) => (
        <g key={place} data-series={place}>
          {shape === "bars" ? bars(each, place) : line(each)}
        </g>
      ))}
    </svg>
  );
}
