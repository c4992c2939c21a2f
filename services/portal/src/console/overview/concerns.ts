import type { BgpSession, GetStatusResponse } from "../../gen/ixward/agent/v1/agent_pb";
import type { Audit } from "../../gen/ixward/agent/v1/audit_pb";
import type { Contract } from "../../gen/ixward/agent/v1/contract_pb";
import type { GetStatusResponse as SplitboxStatus } from "../../gen/ixward/splitbox/v1/client_pb";
import { LinkState, type Link } from "../../gen/ixward/surelink/v1/link_pb";
import { format, sentence, type Tone } from "../../ui";
import { STATES as CONTRACT_STATES } from "../ddos/marks";
import { isAccusing, lastViolation } from "../ddos/verdicts";
import { links } from "../links";
import { STATES as SPLITBOX_STATES } from "../splitbox/states";

/** Something that needs attention. */
export interface Concern {
  tone: Tone;
  title: string;
  detail?: string;
  to?: string;
}

const when = (condition: unknown, concern: Concern) => (condition ? [concern] : []);

export const ofRouting = ({ synchronised, staleRoutes, servers }: GetStatusResponse, sessions: BgpSession[]) => [
  ...when(!synchronised, {
    tone: "bad",
    title: "Your agent is not in step with the route servers",
    detail: `It holds ${format.plural(staleRoutes, "stale route")}.`,
  }),
  ...when(synchronised && servers.some(({ connected, paired }) => !connected || !paired), {
    tone: "warn",
    title: "A route server is down or unpaired",
    detail: "Routes still flow.",
  }),
  ...sessions.flatMap(({ address, established }) =>
    when(!established, { tone: "bad", title: `The BGP session with ${address} is down` }),
  ),
];

export const ofRefusals = (prefixes: string[], more: boolean) =>
  when(prefixes.length, {
    tone: "warn",
    title: "Some of your routes are refused",
    detail: `${prefixes.join(", ")}${more ? " and others" : ""}`,
    to: "/announced?view=refused",
  });

export function ofContract({ prefix, state, problem }: Contract) {
  const failed = CONTRACT_STATES[state].tone === "bad";
  return when(failed || problem, {
    tone: failed ? "bad" : "warn",
    title: `The filter for ${prefix} ${failed ? "is not running" : "has a problem"}`,
    detail: sentence(problem),
    to: links.contract(prefix),
  });
}

export const ofAudit = (audit: Audit) =>
  when(!isAccusing(audit) && lastViolation(audit), {
    tone: "warn",
    title: `An earlier filter for ${audit.prefix} was caught cheating`,
    detail: "The signed report is kept until you move its file away.",
    to: "/ddos/audits",
  });

export function ofSplitbox({ state, problem }: SplitboxStatus) {
  const { label, tone, meaning } = SPLITBOX_STATES[state];
  return when(problem ?? (tone === "bad" || tone === "warn"), {
    tone: tone === "bad" ? "bad" : "warn",
    title: tone === "good" ? "SplitBox has a problem" : `SplitBox is ${label.toLowerCase()}`,
    detail: problem ? sentence(problem) : meaning,
    to: "/splitbox",
  });
}

export const ofLink = ({ name, state, reason }: Link) =>
  when(state !== LinkState.UP, {
    tone: state === LinkState.WAITING ? "bad" : "warn",
    title: `The surelink to ${name} ${state === LinkState.WAITING ? "carries no traffic" : "is degraded"}`,
    detail: sentence(reason),
    to: links.surelink(name),
  });
