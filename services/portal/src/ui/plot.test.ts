import { expect, test } from "vitest";
import { runs, timeTicks, valueTicks } from "./plot";

test("the axis covers any value with three to five ticks", () => {
  for (let max = 1e-7; max < 1e13; max *= 1.37) {
    const ticks = valueTicks(max);
    expect(ticks.at(-1)).toBeGreaterThanOrEqual(max);
    expect([3, 4, 5]).toContain(ticks.length);
  }
  expect(valueTicks(0)).toEqual([0, 0.25, 0.5, 0.75, 1]);
});

test("times fall on round values", () => {
  const labels = (from: number, to: number) => timeTicks(from, to, 5).map(({ label }) => label);
  expect(labels(7, 67)).toEqual(["00:00:15", "00:00:30", "00:00:45", "00:01:00"]);
  expect(labels(100, 3600)).toEqual(["00:15", "00:30", "00:45", "01:00"]);
  expect(labels(1, 7 * 86400)).toEqual(["01-03", "01-05", "01-07"]);
});

test("a missing value breaks the line, and zero does not", () => {
  const points = [undefined, 1, 0, NaN, undefined, 2].map((value, time) => ({ time, value }));
  expect(runs(points).map((run) => run.map(({ time }) => time))).toEqual([[1, 2], [5]]);
});
