import { expect, test } from "vitest";
import { gather } from "./gather";

/** An agent that looks at only ten numbers in a call, for those that 25 divides. */
function search(pageToken: string, pageSize: number) {
  const rows = [];
  let next = Number(pageToken);
  const end = Math.min(next + 10, 110);
  for (; next < end && rows.length < pageSize; next++) if (next % 25 === 24) rows.push(next);
  return Promise.resolve({ rows, nextPageToken: next < 110 ? String(next) : "", partial: rows.length < pageSize });
}

test("a slow search goes on until the page is full, and the next page misses nothing", async () => {
  const first = await gather(search, "", 3);
  expect(first.rows).toEqual([24, 49, 74]);
  expect(await gather(search, first.nextPageToken, 3)).toMatchObject({ rows: [99], nextPageToken: "" });
});

test("it can stop at the first answer with a row", async () => {
  expect((await gather(search, "", 3, 1)).rows).toEqual([24]);
});
