import { explain, useCall, useConnection, type Remote } from "../../ui";
import { REFRESH, registry, useViewer } from "../viewer";
import {
  fleetFindings,
  registryFindings,
  sessionFindings,
  splitboxFindings,
  worstFirst,
  type Finding,
} from "./findings";

/** Everything that the overview judges by. Each part comes, or fails, by itself. */
export function useHealth() {
  const { atExchange, otherOperator } = useViewer();
  const { server } = useConnection();
  const exchangeOnly = { ...REFRESH.live, enabled: atExchange };
  const status = useCall(registry.getStatus, {}, REFRESH.live);
  const sessions = useCall(registry.listSessions, { pageSize: 1 }, REFRESH.live);
  const listing = useCall(registry.getFilterFleet, {}, exchangeOnly);
  const fleet = useCall(registry.getFleetStatus, {}, exchangeOnly);
  const splitbox = useCall(registry.getSplitboxHosts, {}, REFRESH.live);

  const parts: Record<string, Remote<unknown>[]> = {
    sessions: [sessions],
    "SplitBox hosts": [splitbox],
    ...(atExchange && { "filter fleet": [listing, fleet] }),
  };
  // What could not be read must not pass for healthy. If the whole registry is away, the page already says so.
  const unread = Object.entries(parts).flatMap(([name, remotes]): Finding[] => {
    const error = remotes.find((remote) => remote.error)?.error;
    if (!error || status.error) return [];
    return [{ tone: "warn", title: `The ${name} cannot be read`, detail: explain(error, server).detail }];
  });
  const findings = worstFirst([
    ...(status.data ? registryFindings(status.data, otherOperator) : []),
    ...(sessions.data ? sessionFindings(sessions.data) : []),
    ...(listing.data && fleet.data ? fleetFindings(listing.data, fleet.data) : []),
    ...(splitbox.data ? splitboxFindings(splitbox.data) : []),
    ...unread,
  ]);
  const allRead = [status, ...Object.values(parts).flat()].every(({ data, error }) => data && !error);
  return { status, sessions: sessions.data, fleet: fleet.data, splitbox: splitbox.data, findings, allRead };
}

export type Health = ReturnType<typeof useHealth>;
