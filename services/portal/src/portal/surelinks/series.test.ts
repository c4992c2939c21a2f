import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { SharedPathHealthSchema } from "../../gen/ixward/registry/v1/surelink_pb";
import { seriesByPath } from "./series";

const record = (path: string, start: bigint, address = "192.0.2.1") =>
  create(SharedPathHealthSchema, { address, health: { path, start, end: start + 60n } });

test("paths are sorted by name and time, and unshared time is a gap", () => {
  const records = [record("transit", 0n), record("fabric", 600n), record("fabric", 60n), record("fabric", 0n)];
  const series = seriesByPath(records, () => ({ value: 1 }));
  expect(series.map(({ name, points }) => [name, points.map(({ time, value }) => value && time)])).toEqual([
    ["fabric", [60, 120, undefined, 660]],
    ["transit", [60]],
  ]);
});

test("two ports' paths of one name stay apart", () => {
  const series = seriesByPath([record("fabric", 0n), record("fabric", 0n, "192.0.2.2")], () => ({ value: 1 }));
  expect(series.map(({ name }) => name)).toEqual(["192.0.2.1 fabric", "192.0.2.2 fabric"]);
});
