import { expect, test } from "vitest";
import { durations } from "./durations";

test.each([
  [-1e9, "", 3600],
  [600, "", 3600],
  [20_000.4, "", 20_000],
  [20_000, "1h", 3600],
  [20_000, "for ever", 20_000],
  [0, "7d", 604_800],
  [604_805, "", 604_800],
])("with %d s left, “%s” is %d s", (left, asked, seconds) => {
  expect(durations(left, asked).filter(({ value }) => value === asked)).toMatchObject([{ seconds }]);
});
