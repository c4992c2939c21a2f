import { AuditOutcome, type Audit, type AuditSummary, type AuditVerdict } from "../../gen/ixward/agent/v1/audit_pb";
import { count, plural } from "../../text/format";

const isViolation = ({ outcome }: AuditVerdict) => outcome === AuditOutcome.VIOLATED;

export const lastViolation = ({ summary, kept }: { summary?: AuditSummary; kept?: AuditVerdict[] }) =>
  summary?.last && isViolation(summary.last) ? summary.last : kept?.findLast(isViolation);

/** A later round that verifies does not take a violation back. */
export const isViolated = (summary: AuditSummary | undefined) => Boolean(summary?.violated);

export const isAccusing = ({ running, summary }: Audit) => running && isViolated(summary);

/** So that no violation lies on a later page. */
export const violatedFirst = (audits: Audit[]) =>
  audits.toSorted((a, b) => Number(!lastViolation(a)) - Number(!lastViolation(b)));

/** What a round found, in a sentence. */
export function findings({ outcome, coverage, cause }: AuditVerdict): string {
  if (!coverage) return cause;
  const { packets, lost, injected, tolerated } = coverage;
  if (outcome === AuditOutcome.VERIFIED) {
    return `${plural(packets, "packet")} checked: ${count(lost)} lost, ${count(injected)} forged.`;
  }
  const harm = [
    lost > 0 &&
      `at least ${plural(lost, "packet")} of ${count(packets)} went missing, with ${count(tolerated)} allowed`,
    injected > 0 && `at least ${plural(injected, "packet")} arrived forged or altered`,
  ];
  return `In one round ${harm.filter(Boolean).join(", and ")}.`;
}
