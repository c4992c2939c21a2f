import { Shield } from "lucide-react";
import { ContractState } from "../../gen/ixward/agent/v1/contract_pb";
import { ImportPolicyService } from "../../gen/ixward/agent/v1/text_pb";
import { LinkState, type Link } from "../../gen/ixward/surelink/v1/link_pb";
import {
  Async,
  explain,
  format,
  LinkButton,
  Notice,
  Page,
  sentence,
  Stat,
  Stats,
  useCall,
  type Remote,
} from "../../ui";
import { REFRESH, useAudits, useContracts, useOffer, useSplitbox, useStatus, useSurelinks } from "../api";
import { Contracts } from "../ddos/Ddos";
import { isAccusing } from "../ddos/verdicts";
import { Violations } from "../ddos/Violation";
import { links } from "../links";
import { useAnnouncements } from "../routes/glass";
import { STATES } from "../splitbox/states";
import { LINK_STATES } from "../surelinks/states";
import * as concerns from "./concerns";
import { Sessions } from "./Sessions";

const REFUSALS_NAMED = 3;

/** A service that cannot be asked must not pass for one that is well. */
const unreadable = (name: string, to: string, { error }: Remote<unknown>): concerns.Concern[] =>
  error ? [{ tone: "warn", title: `${name} cannot be read`, detail: explain(error, "the agent").detail, to }] : [];

function Attention() {
  const { bgpSessions, filterAbsent, splitboxAbsent, surelinkAbsent } = useOffer();
  const status = useStatus().data;
  const refused = useAnnouncements({ pageSize: REFUSALS_NAMED }, true);
  const policy = useCall(ImportPolicyService.method.getImportPolicy, {}, { refresh: REFRESH.slow });
  const contracts = useContracts(REFRESH.steady);
  const audits = useAudits();
  const splitbox = useSplitbox();
  const surelinks = useSurelinks(REFRESH.steady);
  const mistake = policy.data?.mistake;
  const found: concerns.Concern[] = [
    ...(status ? concerns.ofRouting(status, bgpSessions) : []),
    ...(contracts.data?.contracts.flatMap(concerns.ofContract) ?? []),
    ...(splitbox.data ? concerns.ofSplitbox(splitbox.data) : []),
    ...(surelinks.data?.status?.links.flatMap(concerns.ofLink) ?? []),
    ...concerns.ofRefusals(refused.data?.rows.map(({ prefix }) => prefix) ?? [], Boolean(refused.data?.nextPageToken)),
    ...(mistake
      ? [{ tone: "warn" as const, title: "The policy’s file is not in force", detail: mistake.message, to: "/policy" }]
      : []),
    ...(audits.data?.audits.flatMap(concerns.ofAudit) ?? []),
    ...unreadable("The DDoS filter", "/ddos", contracts),
    ...unreadable("SplitBox", "/splitbox", splitbox),
    ...unreadable("Surelinks", "/surelinks", surelinks),
  ];
  const known = [
    refused.data,
    policy.data,
    filterAbsent || (contracts.data && audits.data),
    splitboxAbsent || splitbox.data,
    surelinkAbsent || surelinks.data,
  ].every(Boolean);
  if (found.length === 0 && known && !audits.data?.audits.some(isAccusing)) {
    return <Notice tone="good" title="Nothing needs your attention" />;
  }
  return found.map(({ tone, title, detail, to }) => (
    <Notice
      key={title}
      tone={tone}
      title={title}
      action={
        to && (
          <LinkButton small to={to} aria-label={`Open: ${title}`}>
            Open
          </LinkButton>
        )
      }
    >
      {detail && sentence(detail)}
    </Notice>
  ));
}

function linkFigure(surelinks: Link[]) {
  const states = surelinks.map(({ state }) => state);
  const worst = [LinkState.WAITING, LinkState.DEGRADED, LinkState.UP].find((state) => states.includes(state));
  if (worst === undefined) return { value: "Idle", note: "No links" };
  const [value, tone] = LINK_STATES[worst];
  const count = states.filter((state) => state === worst).length;
  return { value, tone, note: `${count} of ${format.plural(states.length, "link")}` };
}

function ServiceStats() {
  const { filterAbsent, splitboxAbsent, surelinkAbsent } = useOffer();
  const contracts = useContracts(REFRESH.steady).data?.contracts;
  const splitbox = useSplitbox().data;
  const surelinks = useSurelinks(REFRESH.steady).data?.status?.links;
  const filtering = contracts?.filter(({ state }) => state === ContractState.FILTERING) ?? [];
  const dropped = filtering.reduce((sum, { dropped }) => sum + (dropped?.bytesPerSecond ?? 0), 0);
  const unknown = (absent: string) => ({ value: "–", note: absent && "Not set up" });
  return (
    <>
      <Stat
        label="DDoS filter"
        to="/ddos"
        {...(contracts
          ? filtering.length > 0
            ? {
                value: format.plural(filtering.length, "prefix", "prefixes"),
                note: `Dropping ${format.bitRate(dropped)}`,
              }
            : { value: "Idle", note: "No prefix is filtered" }
          : unknown(filterAbsent))}
      />
      <Stat
        label="SplitBox"
        to="/splitbox"
        {...(splitbox
          ? {
              value: STATES[splitbox.state].label,
              tone: STATES[splitbox.state].tone,
              note: format.plural(splitbox.prefixes.length, "prefix", "prefixes"),
            }
          : unknown(splitboxAbsent))}
      />
      <Stat label="Surelinks" to="/surelinks" {...(surelinks ? linkFigure(surelinks) : unknown(surelinkAbsent))} />
    </>
  );
}

export function Overview() {
  const { readOnly, filterAbsent, version } = useOffer();
  const status = useStatus();
  const contracts = useContracts(REFRESH.steady).data?.contracts ?? [];
  const member = status.data?.member;
  return (
    <Page
      title="Overview"
      description={member && `${format.asn(member.asn)} at ${member.address} · agent ${version}`}
      actions={
        !readOnly &&
        !filterAbsent && (
          <LinkButton kind="primary" icon={Shield} to={links.protect()}>
            Stop an attack
          </LinkButton>
        )
      }
    >
      <Async of={status}>
        {({ heldRoutes, staleRoutes, announcedRoutes, servers }) => (
          <>
            <Violations />
            {!status.error && <Attention />}
            <Stats>
              <Stat
                label="Routes received"
                to="/routes"
                value={format.count(heldRoutes)}
                note={staleRoutes > 0 ? `${format.count(staleRoutes)} stale` : "None stale"}
              />
              <Stat label="Your routes" to="/announced" value={format.count(announcedRoutes)} note="From your router" />
              <ServiceStats />
            </Stats>
            {contracts.length > 0 && <Contracts contracts={contracts} />}
            <Sessions servers={servers} />
          </>
        )}
      </Async>
    </Page>
  );
}
