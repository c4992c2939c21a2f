import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { WatchHealthResponseSchema } from "../../gen/ixward/surelink/v1/monitor_pb";
import { line, remember, secondsOf, share, type History } from "./history";

function message(...seconds: number[]) {
  const points = seconds.map((second) => ({ atMs: BigInt(second * 1000), packets: 200n, lost: 10n }));
  return create(WatchHealthResponseSchema, { links: [{ paths: [{ name: "fabric", points }] }], events: points });
}

const fabric = (history: History) => history.points.get("fabric") ?? [];

test("points and events add up, and the oldest go", () => {
  const history = remember(remember(undefined, message(1, 2), true), message(902), false);
  expect(fabric(history).map(secondsOf)).toEqual([2, 902]);
  expect(history.events.map(secondsOf)).toEqual([2, 902]);
});

test("a new connection repeats nothing", () => {
  const history = remember(remember(undefined, message(1, 2), true), message(1, 2, 3), true);
  expect(fabric(history).map(secondsOf)).toEqual([1, 2, 3]);
  expect(history.events).toHaveLength(3);
});

test("an outage is a gap, and an idle second is no loss of 0", () => {
  const points = line(fabric(remember(undefined, message(1, 2, 60), true)), (it) => share(it.lost, it.packets));
  expect(points.map(({ value }) => value)).toEqual([0.05, 0.05, undefined, 0.05]);
  expect(share(0n, 0n)).toBeUndefined();
});
