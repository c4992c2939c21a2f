import type { Contract, ContractRecord } from "../../gen/ixward/registry/v1/contract_pb";
import { Badge, format, None, Row, Simulated, type Tone } from "../../ui";

const TONES: Record<string, Tone> = {
  starting: "info",
  active: "good",
  standby: "info",
  refused: "bad",
  stopping: "warn",
  stopped: "warn",
};

export function ContractState({ contract: { state, record } }: { contract: Contract }) {
  return (
    <>
      <Badge tone={TONES[state]}>{format.label(state)}</Badge>
      {record?.simulated && <Simulated />}
    </>
  );
}

export function AuditOutcomes({ record }: { record: ContractRecord | undefined }) {
  if (!record || record.verified + record.violated + record.unverified === 0n) return <None />;
  return (
    <Row>
      {record.violated > 0 && <Badge tone="bad">{format.count(record.violated)} violated</Badge>}
      {record.verified > 0 && <Badge tone="good">{format.count(record.verified)} verified</Badge>}
      {record.unverified > 0 && <Badge>{format.count(record.unverified)} unverified</Badge>}
    </Row>
  );
}
