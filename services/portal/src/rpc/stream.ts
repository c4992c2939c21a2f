import type { DescMessage, DescMethodServerStreaming, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { createAsyncIterable } from "@connectrpc/connect/protocol";
import { useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";
import { requestKey, type Remote } from "./call";
import { useConnection } from "./connection";
import { follow } from "./follow";

function onVisibilityChange(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/**
 * Follows an endless stream, and folds its messages into a state. `first` marks the first message of each connection.
 * A hidden tab hangs up, because a browser has only six connections to a plain HTTP origin for all of its tabs.
 */
export function useStream<I extends DescMessage, O extends DescMessage, State>(
  method: DescMethodServerStreaming<I, O>,
  request: MessageInitShape<I>,
  fold: (state: State | undefined, message: MessageShape<O>, first: boolean) => State,
): Remote<State> {
  const { transport } = useConnection();
  const key = requestKey(method, request);
  const visible = useSyncExternalStore(onVisibilityChange, () => !document.hidden);
  const [attempt, setAttempt] = useState(0);
  const [state, setState] = useState<{ key: string; data?: State; error?: unknown }>({ key });

  const open = useEffectEvent(
    async (signal: AbortSignal) =>
      (await transport.stream(method, signal, undefined, undefined, createAsyncIterable([request]))).message,
  );
  const receive = useEffectEvent((message: MessageShape<O>, first: boolean) =>
    setState((old) => ({ key, data: fold(old.key === key ? old.data : undefined, message, first) })),
  );
  useEffect(() => {
    if (!visible) return undefined;
    const stop = new AbortController();
    const fail = (error: unknown) => setState((old) => ({ ...(old.key === key && old), key, error }));
    void follow(open, receive, fail, stop.signal);
    return () => stop.abort();
  }, [key, visible, attempt]);

  const { data, error } = state.key === key ? state : {};
  return { data, error, outdated: false, retry: () => setAttempt(attempt + 1) };
}
