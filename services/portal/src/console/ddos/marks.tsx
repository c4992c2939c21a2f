import { AuditOutcome, type AuditSummary } from "../../gen/ixward/agent/v1/audit_pb";
import { ContractState, type Contract } from "../../gen/ixward/agent/v1/contract_pb";
import { Badge, Simulated, type Tone } from "../../ui";
import { isViolated } from "./verdicts";

export const STATES: Record<ContractState, { label: string; tone: Tone; meaning: string }> = {
  [ContractState.UNSPECIFIED]: { label: "Unknown", tone: "neutral", meaning: "" },
  [ContractState.STARTING]: { label: "Starting", tone: "info", meaning: "Traffic is not filtered yet." },
  [ContractState.FILTERING]: { label: "Filtering", tone: "good", meaning: "Traffic goes through the filter." },
  [ContractState.STANDBY]: { label: "Standby", tone: "info", meaning: "A filter is ready. Traffic is not filtered." },
  [ContractState.REFUSED]: {
    label: "Refused",
    tone: "bad",
    meaning: "Traffic is not filtered. Your agent keeps trying.",
  },
  [ContractState.STOPPED]: {
    label: "Stopped by the exchange",
    tone: "bad",
    meaning: "Traffic is not filtered.",
  },
  [ContractState.ENDING]: { label: "Ending", tone: "neutral", meaning: "Traffic is returning to the direct path." },
};

const OUTCOMES: Record<AuditOutcome, [string, Tone]> = {
  [AuditOutcome.UNSPECIFIED]: ["No verdict yet", "neutral"],
  [AuditOutcome.VERIFIED]: ["Verified", "good"],
  [AuditOutcome.VIOLATED]: ["Violated", "bad"],
  [AuditOutcome.UNVERIFIED]: ["Unverified", "warn"],
};

export function OutcomeBadge({ outcome = AuditOutcome.UNSPECIFIED }: { outcome?: AuditOutcome }) {
  const [label, tone] = OUTCOMES[outcome];
  return <Badge tone={tone}>{label}</Badge>;
}

const AuditBadge = ({ summary }: { summary: AuditSummary }) => (
  <OutcomeBadge outcome={isViolated(summary) ? AuditOutcome.VIOLATED : summary.last?.outcome} />
);

export const isSimulated = ({ instances, audit }: Contract) =>
  instances.some(({ simulated }) => simulated) || Boolean(audit?.simulated);

export function ContractBadges({ contract }: { contract: Contract }) {
  const { label, tone } = STATES[contract.state];
  return (
    <>
      <Badge tone={tone}>{label}</Badge>
      {contract.audit ? <AuditBadge summary={contract.audit} /> : <Badge>Not audited</Badge>}
      {isSimulated(contract) && <Simulated />}
    </>
  );
}
