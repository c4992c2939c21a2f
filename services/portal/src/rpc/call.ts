import {
  create,
  toJsonString,
  type DescMessage,
  type DescMethod,
  type DescMethodUnary,
  type MessageInitShape,
  type MessageShape,
} from "@bufbuild/protobuf";
import { keepPreviousData, QueryClient, useQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { useConnection } from "./connection";

const READ_TIMEOUT_MS = 20_000;

/** Data from a server. After a failed refresh it has both the last data and the error. */
export interface Remote<T> {
  data: T | undefined;
  error: unknown;
  /** The data answers an earlier request, and the new one is on its way. */
  outdated: boolean;
  retry: () => void;
}

interface CallOptions {
  /** Milliseconds between calls, while the tab is visible. */
  refresh?: number;
  enabled?: boolean;
  /** Shows the last request's answer until the new one comes, as a search should. */
  keepPrevious?: boolean;
}

// The browser's idea of being offline says nothing about a server on loopback.
export const createCache = () =>
  new QueryClient({ defaultOptions: { queries: { retry: false, networkMode: "always", gcTime: 60_000 } } });

export function requestKey<I extends DescMessage>(method: DescMethod & { input: I }, request: MessageInitShape<I>) {
  const input: I = method.input;
  return `${method.parent.typeName}/${method.name} ${toJsonString(input, create(input, request))}`;
}

/** Like useCall, for an answer that takes several calls. `key` names the question. */
export function useRemote<T>(key: string, fetch: (signal: AbortSignal) => Promise<T>, options: CallOptions): Remote<T> {
  const query = useQuery({
    queryKey: [key],
    queryFn: ({ signal }) => fetch(signal),
    enabled: options.enabled ?? true,
    refetchInterval: options.refresh ?? false,
    placeholderData: options.keepPrevious ? keepPreviousData : undefined,
    structuralSharing: false,
  });
  // A query without data forgets its error at each new attempt, which would flash a spinner at every refresh.
  const [failure, setFailure] = useState<{ key: string; error: unknown }>();
  if (query.error && failure?.error !== query.error) setFailure({ key, error: query.error });
  const failedBefore = query.data === undefined && failure?.key === key ? failure.error : undefined;
  return {
    data: query.data,
    error: query.error ?? failedBefore,
    outdated: query.isPlaceholderData,
    retry: () => {
      setFailure(undefined);
      void query.refetch();
    },
  };
}

/** Reads with a unary call, and again when the request changes or an action succeeds. */
export function useCall<I extends DescMessage, O extends DescMessage>(
  method: DescMethodUnary<I, O>,
  request: MessageInitShape<I>,
  options: CallOptions = {},
): Remote<MessageShape<O>> {
  const { transport } = useConnection();
  return useRemote(
    requestKey(method, request),
    async (signal) => (await transport.unary(method, signal, READ_TIMEOUT_MS, undefined, request)).message,
    options,
  );
}

/** Gives a function that makes a change, and then has everything on the page read again. */
export function useAction<I extends DescMessage, O extends DescMessage>(method: DescMethodUnary<I, O>) {
  const { transport } = useConnection();
  const cache = useQueryClient();
  return async (request: MessageInitShape<I>): Promise<MessageShape<O>> => {
    const { message } = await transport.unary(method, undefined, undefined, undefined, request);
    cache.removeQueries({ type: "inactive" });
    void cache.invalidateQueries();
    return message;
  };
}
