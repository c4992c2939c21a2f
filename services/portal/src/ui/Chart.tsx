import { useLayoutEffect, useRef, useState, type KeyboardEvent } from "react";
import { timestamp } from "../text/format";
import type { Tone } from "./Badge";
import { nearest, runs, timeTicks, valueTicks, type Known, type Point } from "./plot";

export type { Point };

export interface Series {
  name: string;
  /** Oldest first. */
  points: readonly Point[];
  /** Without one it takes the next colour of the palette. */
  tone?: Tone;
  area?: boolean;
}

interface Props {
  label: string;
  series: readonly Series[];
  format: (value: number) => string;
  /** The span of time. By default, that of the points. */
  from?: number;
  to?: number;
  /** The axis reaches at least this value. */
  minTop?: number;
  /** Events, drawn as upright lines. */
  marks?: readonly { time: number; label: string }[];
  height?: number;
}

const MARGIN = { top: 10, right: 12, bottom: 22, left: 64 };
const PALETTE_SIZE = 6;

const colour = ({ tone }: Series, index: number) =>
  `var(--${tone ? `${tone}-line` : `series-${index % PALETTE_SIZE}`})`;

function useWidth() {
  const element = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(320);
  useLayoutEffect(() => {
    const measure = () => setWidth(element.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, []);
  return [element, width] as const;
}

/** Values over time. The legend gives the latest, or those under the pointer, which the arrow keys move too. */
export function Chart({ label, series, format, minTop = 0, marks = [], height = 200, ...span }: Props) {
  const [element, width] = useWidth();
  const [cursor, setCursor] = useState<number>();
  const within = ({ time }: Point) => time >= (span.from ?? -Infinity) && time <= (span.to ?? Infinity);
  const shown = series.map((one) => ({ ...one, points: one.points.filter(within) }));
  const known = shown.flatMap(({ points }) => runs(points).flat()).sort((a, b) => a.time - b.time);
  const to = span.to ?? known.at(-1)?.time ?? Date.now() / 1000;
  const from = Math.min(span.from ?? known[0]?.time ?? to - 60, to - 1);
  const values = valueTicks(known.reduce((top, { value }) => Math.max(top, value), minTop));
  const top = values.at(-1) ?? 1;

  const [left, right, floor] = [MARGIN.left, Math.max(width - MARGIN.right, MARGIN.left + 1), height - MARGIN.bottom];
  const x = (time: number) => left + ((time - from) / (to - from)) * (right - left);
  // A wide band is cut off at the top, so that it cannot flatten the lines.
  const y = (value: number) => floor - (Math.min(value, top) / top) * (floor - MARGIN.top);
  const trace = (run: Known[], pick: (point: Known) => number) =>
    run.map((point) => `${x(point.time).toFixed(1)},${y(pick(point)).toFixed(1)}`).join(" L");
  const fill = (run: Known[], area?: boolean) =>
    `M${trace(run, (point) => point.high ?? point.value)} L${trace(run.toReversed(), (point) => (area ? 0 : (point.low ?? point.value)))}Z`;

  const step = (event: KeyboardEvent) => {
    const at = cursor ?? Infinity;
    if (event.key === "ArrowLeft") setCursor(known.findLast(({ time }) => time < at)?.time ?? cursor);
    else if (event.key === "ArrowRight") setCursor(known.find(({ time }) => time > at)?.time);
    else return;
    event.preventDefault();
  };

  return (
    <figure className="chart" ref={element}>
      <svg
        role="img"
        aria-label={label}
        tabIndex={0}
        height={height}
        onKeyDown={step}
        onBlur={() => setCursor(undefined)}
        onPointerLeave={() => setCursor(undefined)}
        onPointerMove={(event) => {
          const offset = event.clientX - event.currentTarget.getBoundingClientRect().left;
          setCursor(nearest(known, from + ((offset - left) / (right - left)) * (to - from))?.time);
        }}
      >
        {values.map((value) => (
          <g key={value}>
            <line className="rule" x1={left} x2={right} y1={y(value)} y2={y(value)} />
            <text x={left - 8} y={y(value) + 4} textAnchor="end">
              {format(value)}
            </text>
          </g>
        ))}
        {timeTicks(from, to, Math.floor((right - left) / 70) + 1).map(({ time, label }) => (
          <text key={time} x={Math.min(x(time), width - 26)} y={height - 5} textAnchor="middle">
            {label}
          </text>
        ))}
        {shown.map((one, index) => (
          <g key={one.name} color={colour(one, index)}>
            {runs(one.points).map((run, index) => (
              <g key={index}>
                <path className="fill" d={fill(run, one.area)} />
                {/* The empty last stroke makes a dot of a lone point. */}
                <path className="line" d={`M${trace(run, (point) => point.value)} h0`} />
              </g>
            ))}
          </g>
        ))}
        {marks
          .filter(({ time }) => time >= from && time <= to)
          .map(({ time, label }, index) => (
            <line key={index} className="mark" x1={x(time)} x2={x(time)} y1={MARGIN.top} y2={floor}>
              <title>{label}</title>
            </line>
          ))}
        {cursor !== undefined && <line className="cursor" x1={x(cursor)} x2={x(cursor)} y1={MARGIN.top} y2={floor} />}
        {known.length === 0 && (
          <text x={(left + right) / 2} y={floor / 2 - 4} textAnchor="middle">
            No measurements yet
          </text>
        )}
      </svg>
      <figcaption>
        {shown.map((one, index) => {
          const value = (cursor === undefined ? one.points.at(-1) : nearest(one.points, cursor))?.value;
          return (
            <span key={one.name}>
              <i style={{ background: colour(one, index) }} />
              {one.name} <strong>{value === undefined ? "–" : format(value)}</strong>
            </span>
          );
        })}
        <span className="chart-time">{cursor === undefined ? "UTC" : `${timestamp(cursor)} UTC`}</span>
      </figcaption>
    </figure>
  );
}
