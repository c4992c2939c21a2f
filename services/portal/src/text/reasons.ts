import { Reason } from "../gen/ixward/routes/v1/reason_pb";

interface ReasonText {
  /** As the command line and the manual have it. */
  name: string;
  meaning: string;
}

const MEANINGS: Record<Reason, string> = {
  [Reason.UNSPECIFIED]: "It is not refused.",
  [Reason.PREFIX_LENGTH]: "The prefix is longer or shorter than the exchange accepts.",
  [Reason.BOGON_PREFIX]: "It is a default route, or in a private or reserved block.",
  [Reason.PEERING_LAN]: "It is part of the peering LAN.",
  [Reason.IRR_PREFIX]: "The prefix is not among those that both operators authorise for the member.",
  [Reason.IRR_ORIGIN]: "The origin AS is not among those that both operators authorise for the member.",
  [Reason.RPKI_INVALID]: "A ROA covers the prefix, and none allows this origin and length.",
  [Reason.PREFIX_LIMIT]: "The port has reached its prefix limit.",
  [Reason.BLACKHOLE]: "The member may not ask for this blackhole.",
  [Reason.NOT_RELAYABLE]: "Only a gateway may relay routes, and only those of classic ports.",
  [Reason.PATH_LENGTH]: "The AS path is too long.",
  [Reason.AS_SET]: "The AS path has an AS_SET.",
  [Reason.FIRST_AS]: "The AS path does not begin with the announcer's AS.",
  [Reason.NEXT_HOP]: "The next hop is not a port of the announcer's AS.",
  [Reason.BOGON_ASN]: "The AS path has a private or reserved AS number.",
  [Reason.TRANSIT_FREE]: "The AS path goes through a transit-free network.",
  [Reason.ASPA_INVALID]: "The AS path contradicts a network's published providers.",
  [Reason.ONLY_TO_CUSTOMER]: "It is marked as only for customers, so it has leaked.",
};

export function reasonText(reason: Reason): ReasonText {
  if (!(reason in MEANINGS)) return { name: `reason ${reason}`, meaning: "A newer server gave this reason." };
  return { name: Reason[reason].toLowerCase().replaceAll("_", "-"), meaning: MEANINGS[reason] };
}
