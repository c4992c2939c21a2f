export interface Point {
  /** Seconds since the Unix epoch. */
  time: number;
  /** Undefined leaves a gap. */
  value: number | undefined;
  /** Confidence bounds, drawn as a band. */
  low?: number;
  high?: number;
}

/** Round values from 0 to at least `max`. */
export function valueTicks(max: number): number[] {
  const rough = (max > 0 && Number.isFinite(max) ? max : 1) / 4;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = magnitude * ([1, 2, 2.5, 5].find((factor) => factor * magnitude >= rough) ?? 10);
  return Array.from({ length: Math.ceil((4 * rough) / step) + 1 }, (_, index) => index * step);
}

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;

/** At most `most` round times in a span, each with a label in UTC. */
export function timeTicks(from: number, to: number, most: number): { time: number; label: string }[] {
  const rough = (to - from) / Math.max(1, most - 1);
  const step = TIME_STEPS.find((step) => step >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    const text = new Date(time * 1000).toISOString();
    const daily = step >= DAY || (to - from > DAY && time % DAY === 0);
    ticks.push({ time, label: daily ? text.slice(5, 10) : text.slice(11, step < 60 ? 19 : 16) });
  }
  return ticks;
}

export type Known = Point & { value: number };

/** The stretches of a series between its gaps. */
export function runs(points: readonly Point[]): Known[][] {
  const found: Known[][] = [[]];
  for (const { value, ...point } of points) {
    if (value === undefined || !Number.isFinite(value)) found.push([]);
    else found.at(-1)?.push({ ...point, value });
  }
  return found.filter((run) => run.length > 0);
}

export function nearest<T extends { time: number }>(points: readonly T[], time: number): T | undefined {
  let best: T | undefined;
  for (const point of points) {
    if (!best || Math.abs(point.time - time) < Math.abs(best.time - time)) best = point;
  }
  return best;
}
