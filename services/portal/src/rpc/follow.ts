import { isPassing } from "./errors";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 8000;

/** Reads a stream and opens it again whenever it ends, until it is aborted or refused for a lasting reason. */
export async function follow<Message>(
  open: (signal: AbortSignal) => Promise<AsyncIterable<Message>>,
  receive: (message: Message, first: boolean) => void,
  fail: (error: unknown) => void,
  signal: AbortSignal,
) {
  const aborted = () => signal.aborted;
  for (let pause = FIRST_PAUSE_MS; !aborted(); pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      let first = true;
      for await (const message of await open(signal)) {
        if (aborted()) return;
        receive(message, first);
        first = false;
        pause = FIRST_PAUSE_MS;
      }
    } catch (error) {
      if (aborted()) return;
      fail(error);
      if (!isPassing(error)) return;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
