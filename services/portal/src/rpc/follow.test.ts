import { Code, ConnectError } from "@connectrpc/connect";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { follow } from "./follow";

const outage = new ConnectError("", Code.Unavailable);
const refusal = new ConnectError("", Code.PermissionDenied);

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

/** Each connection gives its messages in turn, and throws an error among them. */
async function play(connections: (string | Error)[][], abortAt?: string) {
  const stop = new AbortController();
  const seen = { opened: [] as number[], messages: [] as string[], errors: [] as unknown[] };
  async function* stream(steps: (string | Error)[]) {
    for (const step of steps) {
      if (step instanceof Error) throw step;
      yield await Promise.resolve(step);
    }
  }
  const done = follow(
    () => Promise.resolve(stream(connections[seen.opened.push(Date.now()) - 1] ?? [refusal])),
    (message, first) => {
      seen.messages.push(first ? `first ${message}` : message);
      if (message === abortAt) stop.abort();
    },
    (error) => seen.errors.push(error),
    stop.signal,
  );
  await vi.runAllTimersAsync();
  await done;
  return seen;
}

test("it backs off through an outage, starts afresh after a message, and gives up when refused", async () => {
  expect(await play([[outage], [outage], [outage], ["a", "b"], ["c", refusal]])).toEqual({
    opened: [0, 500, 1500, 3500, 4000],
    messages: ["first a", "b", "first c"],
    errors: [outage, outage, outage, refusal],
  });
});

test("nothing is reported after an abort", async () => {
  expect(await play([["a", "b", outage]], "a")).toEqual({ opened: [0], messages: ["first a"], errors: [] });
});
