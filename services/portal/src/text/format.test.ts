import { expect, test } from "vitest";
import { address, endpoint } from "./address";
import * as format from "./format";

test.each([
  [0, "0 b/s"],
  [0.05, "0.4 b/s"],
  [124, "992 b/s"],
  [124.99, "1 kb/s"],
  [156_250_000, "1.25 Gb/s"],
  [1.25e15, "10,000 Tb/s"],
])("%d bytes a second are %s", (rate, text) => {
  expect(format.bitRate(rate)).toBe(text);
});

test("a small loss is not rounded to none", () => {
  expect(format.percent(0.0000123)).toBe("0.00123%");
});

test("a count keeps all 64 bits", () => {
  expect(format.count(2n ** 64n - 1n)).toBe("18,446,744,073,709,551,615");
});

test("times are told from now, and in UTC", () => {
  expect([998, 940, 1000 + 5400, 1000 - 3 * 86400].map((time) => format.relative(time, 1000))).toEqual([
    "just now",
    "60 s ago",
    "in 90 min",
    "3 days ago",
  ]);
  expect(format.timestamp(1_700_000_000n)).toBe("2023-11-14 22:13:20");
  expect(format.timestamp(2n ** 63n)).toBe("never");
});

test("addresses are written as RFC 5952 asks, from anywhere in a buffer", () => {
  const buffer = Uint8Array.of(9, 0x20, 1, 0x0d, 0xb8, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1);
  expect(address(buffer.subarray(1))).toBe("2001:db8::1:0:0:1");
  expect(endpoint(new Uint8Array(16), 4500)).toBe("[::]:4500");
  expect(endpoint(Uint8Array.of(192, 0, 2, 1), 4500)).toBe("192.0.2.1:4500");
});
