import { expect, test } from "vitest";
import { blockOf, numbersAround } from "./gutter";

test("a short file has all its numbers, and a mistake's is marked", () => {
  expect(numbersAround(0, 4, 3)).toEqual({ skipped: 0, before: "1\n2\n", marked: "3\n", after: "4\n" });
  expect(numbersAround(0, 2, 0)).toEqual({ skipped: 0, before: "", marked: "", after: "1\n2\n" });
});

test.each([0, 199, 200, 20_399, 39_900])(
  "a long file scrolled by %i lines has the numbers in view, and few more",
  (top) => {
    const { skipped, after } = numbersAround(blockOf(top), 40_000, 0);
    const numbers = after.trim().split("\n").map(Number);
    expect([numbers[top - skipped], numbers[top - skipped + 99]]).toEqual([top + 1, top + 100]);
    expect(numbers.length).toBeLessThan(1000);
  },
);
