import type { PathHealth, SharedPathHealth } from "../../gen/ixward/registry/v1/surelink_pb";
import type { Point, Series } from "../../ui";

/** A line for each path of each port, from records in any order. Time that no record covers is a gap. */
export function seriesByPath(
  records: readonly SharedPathHealth[],
  measure: (health: PathHealth) => Omit<Point, "time">,
): Series[] {
  const manyPorts = new Set(records.map(({ address }) => address)).size > 1;
  const paths = Map.groupBy(records, ({ address, health }) => (manyPorts ? `${address} ` : "") + (health?.path ?? ""));
  return Array.from(paths, ([name, records]) => {
    const intervals = records.flatMap(({ health }) => health ?? []).sort((a, b) => Number(a.end - b.end));
    const points = intervals.flatMap((health, index) => {
      const point = { time: Number(health.end), ...measure(health) };
      const unshared = health.start - (intervals[index - 1]?.end ?? health.start);
      return unshared > health.end - health.start ? [{ time: Number(health.start), value: undefined }, point] : [point];
    });
    return { name, points };
  }).sort((a, b) => a.name.localeCompare(b.name));
}
