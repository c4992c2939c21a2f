import type { Point } from "../ui/plot";

const LONGEST_PAUSE_SECONDS = 5;

/** For points that come every second: a longer pause is an outage, and no line may cross it. */
export function withGaps(points: Point[]): Point[] {
  return points.flatMap((point, index) => {
    const paused = point.time - (points[index - 1] ?? point).time > LONGEST_PAUSE_SECONDS;
    return paused ? [{ time: point.time - 1, value: undefined }, point] : point;
  });
}
