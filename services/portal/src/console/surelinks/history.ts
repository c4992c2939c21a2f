import type { HealthEvent, HealthPoint, WatchHealthResponse } from "../../gen/ixward/surelink/v1/monitor_pb";
import { withGaps } from "../gaps";

/** All that the monitor keeps. */
export const HISTORY_SECONDS = 900;

export interface History {
  latest: WatchHealthResponse;
  points: Map<string, HealthPoint[]>;
  events: HealthEvent[];
  /** The time of the newest point, on the monitor's clock. */
  end: number | undefined;
}

export const secondsOf = ({ atMs }: { atMs: bigint }) => Number(atMs) / 1000;

/** Folds the stream of one link. A connection's first message brings the whole history again. */
export function remember(old: History | undefined, latest: WatchHealthResponse, first: boolean): History {
  const before = first ? undefined : old;
  const points = new Map(before?.points);
  for (const path of latest.links.flatMap(({ paths }) => paths)) {
    points.set(path.name, [...(points.get(path.name) ?? []), ...path.points]);
  }
  const ends = [...points.values()].flatMap((list) => list.slice(-1).map(secondsOf));
  const end = ends.length > 0 ? Math.max(...ends) : undefined;
  const recent = (item: { atMs: bigint }) => end === undefined || secondsOf(item) >= end - HISTORY_SECONDS;
  for (const [name, list] of points) points.set(name, list.filter(recent));
  return { latest, points, end, events: [...(before?.events ?? []), ...latest.events].filter(recent) };
}

export const line = (points: HealthPoint[], measure: (point: HealthPoint) => number | undefined) =>
  withGaps(points.map((point) => ({ time: secondsOf(point), value: measure(point) })));

export const share = (lost: bigint, packets: bigint) => (packets > 0 ? Number(lost) / Number(packets) : undefined);
