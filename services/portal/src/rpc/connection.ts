import { Code, type Interceptor, type Transport } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { createContext, use } from "react";
import { hasCode } from "./errors";

export interface Connection {
  transport: Transport;
  /** For error messages, as in "the registry". */
  server: string;
}

interface Options {
  server: string;
  /** The bearer token of each call. */
  token?: () => string | undefined | Promise<string | undefined>;
  onUnauthenticated?: (error: unknown) => void;
}

/** gRPC-Web to the origin that served the page. */
export function connect({ server, token, onUnauthenticated }: Options): Connection {
  const authorise: Interceptor = (next) => async (request) => {
    const bearer = await token?.();
    if (bearer) request.header.set("authorization", `Bearer ${bearer}`);
    try {
      return await next(request);
    } catch (error) {
      if (hasCode(error, Code.Unauthenticated)) onUnauthenticated?.(error);
      throw error;
    }
  };
  return { server, transport: createGrpcWebTransport({ baseUrl: location.origin, interceptors: [authorise] }) };
}

export const ConnectionContext = createContext<Connection | undefined>(undefined);

export function useConnection(): Connection {
  const connection = use(ConnectionContext);
  if (!connection) throw new Error("a call was made outside mount()");
  return connection;
}
