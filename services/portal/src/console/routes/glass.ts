import type { MessageInitShape } from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { Scope, type View } from "../../gen/ixward/agent/v1/agent_pb";
import { LookingGlassService, type PeerQuerySchema, type RouteQuerySchema } from "../../gen/ixward/agent/v1/glass_pb";
import { useRemote } from "../../rpc/call";
import { PAGE_SIZE, useConnection } from "../../ui";
import { REFRESH } from "../api";
import { gather } from "./gather";

export type Query = Omit<MessageInitShape<typeof RouteQuerySchema>, "$typeName" | "$unknown">;

const CALL_TIMEOUT_MS = 20_000;
const SEARCHING = { keepPrevious: true, refresh: REFRESH.slow };

export const exactly = (prefix: string): Query => ({ text: prefix, scope: Scope.EXACT });

function useGlass<Answer extends { rows: unknown[]; nextPageToken: string; partial: boolean }>(
  question: unknown[],
  query: Query,
  ask: (glass: Glass, query: Query, options: { signal: AbortSignal; timeoutMs: number }) => Promise<Answer>,
  wanted?: number,
) {
  const glass = createClient(LookingGlassService, useConnection().transport);
  const search = (signal: AbortSignal) =>
    gather(
      (pageToken, pageSize) => ask(glass, { ...query, pageToken, pageSize }, { signal, timeoutMs: CALL_TIMEOUT_MS }),
      query.pageToken ?? "",
      query.pageSize ?? PAGE_SIZE,
      wanted,
    );
  return useRemote(JSON.stringify([...question, query]), search, SEARCHING);
}

type Glass = ReturnType<typeof createClient<typeof LookingGlassService>>;

export const useRoutes = (query: Query, view: View) =>
  useGlass(["routes", view], query, async (glass, query, options) => {
    const answer = await glass.searchRoutes({ query, view }, options);
    return { ...answer, rows: answer.routes };
  });

export const useAnnouncements = (query: Query, refused = false) =>
  useGlass(["announcements", refused], query, async (glass, query, options) => {
    const answer = await glass.searchAnnouncements({ query, refused }, options);
    return { ...answer, rows: answer.announcements };
  });

/** The columns depend on the rows, so two answers cannot be joined. */
export const useMatrix = (query: Query, peers: MessageInitShape<typeof PeerQuerySchema>, exceptions: boolean) =>
  useGlass(
    ["matrix", peers, exceptions],
    query,
    (glass, announcements, options) => glass.getMatrix({ announcements, peers, exceptions }, options),
    1,
  );
