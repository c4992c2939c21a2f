import type { GetFilterFleetResponse, GetFleetStatusResponse } from "../../gen/ixward/registry/v1/fleet_pb";
import type { GetStatusResponse } from "../../gen/ixward/registry/v1/publication_pb";
import type { ListSessionsResponse } from "../../gen/ixward/registry/v1/session_pb";
import type { GetSplitboxHostsResponse } from "../../gen/ixward/registry/v1/splitbox_pb";
import { sentence } from "../../rpc/errors";
import { count, duration, plural } from "../../text/format";
import { serverHealth } from "../routing/health";

/** Something that needs attention, and the page that says more. */
export interface Finding {
  tone: "bad" | "warn";
  title: string;
  detail?: string;
  to?: string;
}

/** A directory lasts 14 days and is renewed daily, so this means a week of failed renewals. */
const EXPIRY_WARNING_SECONDS = 7 * 86400;

const those = (findings: (Finding | false)[]) => findings.filter((finding) => finding !== false);

export function registryFindings(status: GetStatusResponse, otherOperator: string): Finding[] {
  const { database, peer, directoryVersion, disputes } = status;
  const left = Number(status.directoryExpires - status.time);
  const published = directoryVersion > 0;
  return those([
    !database?.ok && { tone: "bad", title: "The database is down", detail: sentence(database?.error ?? "") },
    !peer?.ok && {
      tone: "bad",
      title: `Co-signing with the ${otherOperator} fails`,
      detail: sentence(peer?.error ?? ""),
    },
    !published && {
      tone: "bad",
      title: "There is no directory",
      detail: "Both operators must list a route server for the same pair.",
    },
    published &&
      left <= 0 && {
        tone: "bad",
        title: "The directory has expired",
        detail: "Agents and servers make no new connections.",
      },
    published &&
      left > 0 &&
      left < EXPIRY_WARNING_SECONDS && { tone: "warn", title: `The directory expires in ${duration(left)}` },
    disputes > 0 && { tone: "warn", title: `The operators differ on ${plural(disputes, "record")}`, to: "/disputes" },
  ]);
}

export function sessionFindings({ servers, totalPorts, establishedPorts }: ListSessionsResponse): Finding[] {
  const ofServers = servers.map((server): Finding | false => {
    const { label, tone, meaning } = serverHealth(server);
    const title = `The route server of pair ${server.pair} is ${label.toLowerCase()}`;
    return (tone === "bad" || tone === "warn") && { tone, title, detail: meaning, to: "/sessions" };
  });
  const lacking = totalPorts - establishedPorts;
  // A failed server takes every session with it, which would say the same again.
  const explained = ofServers.some((finding) => finding && finding.tone === "bad");
  return those([
    ...ofServers,
    lacking > 0 &&
      !explained && {
        tone: "warn",
        title: `${plural(lacking, "port lacks", "ports lack")} a session`,
        to: "/sessions?show=down",
      },
  ]);
}

export function fleetFindings(listing: GetFilterFleetResponse, live: GetFleetStatusResponse): Finding[] {
  if (!listing.fleet) return [];
  const { status, violatedContracts } = live;
  const instances = status?.instances ?? [];
  const overloaded = instances.filter((instance) => instance.overloaded).length;
  const avoided = instances.filter((instance) => instance.avoidedBy > 0).length;
  const missing = status?.missing ?? 0;
  const to = "/fleet";
  return those([
    !status && { tone: "bad", title: "Placement is not reporting", to },
    status?.instances.length === 0 && { tone: "bad", title: "No filter instance is live", to },
    violatedContracts > 0 && {
      tone: "bad",
      title: `${plural(violatedContracts, "contract has", "contracts have")} a violation`,
      detail: "A member’s audit found packets lost or injected.",
      to: "/contracts",
    },
    overloaded > 0 && {
      tone: "bad",
      title: `${plural(overloaded, "filter instance is", "filter instances are")} overloaded`,
      to,
    },
    avoided > 0 && {
      tone: "warn",
      title: `Members avoid ${plural(avoided, "filter instance")}`,
      detail: "An attestation or an audit has failed.",
      to,
    },
    missing > 0 && instances.length > 0 && { tone: "warn", title: `The filter fleet is ${count(missing)} short`, to },
    listing.problem !== "" && {
      tone: "warn",
      title: "The directory cannot have the whole filter fleet",
      detail: sentence(listing.problem),
      to,
    },
  ]);
}

export const splitboxFindings = ({ problem }: GetSplitboxHostsResponse): Finding[] =>
  those([
    problem !== "" && {
      tone: "warn",
      title: "The directory cannot have every SplitBox host",
      detail: sentence(problem),
      to: "/splitbox",
    },
  ]);

export const worstFirst = (findings: Finding[]) =>
  findings.toSorted((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
