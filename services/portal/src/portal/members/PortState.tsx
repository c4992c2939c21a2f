import { PortState, type Port } from "../../gen/ixward/registry/v1/member_pb";
import { Badge, Muted, Row, type Tone } from "../../ui";

const STATES: { state: PortState; label: string; tone: Tone; meaning: string }[] = [
  { state: PortState.LISTED, label: "Listed", tone: "good", meaning: "The directory has it as it stands here." },
  {
    state: PortState.PENDING,
    label: "Pending",
    tone: "warn",
    meaning: "It is enrolled here, and not in the directory.",
  },
  { state: PortState.HELD, label: "Held", tone: "warn", meaning: "The directory has it as the operators last agreed." },
  { state: PortState.REVOKED, label: "Revoked", tone: "bad", meaning: "An operator revoked its key." },
  { state: PortState.UNENROLLED, label: "Not enrolled", tone: "neutral", meaning: "It has no key at this operator." },
];

/** One badge for each state among some ports. */
export function PortStates({ ports }: { ports: readonly Port[] }) {
  if (ports.length === 0) return <Muted>No ports</Muted>;
  return (
    <Row>
      {STATES.map(({ state, label, tone, meaning }) => {
        const count = ports.filter((port) => port.state === state).length;
        return (
          count > 0 && (
            <Badge key={state} tone={tone} title={meaning}>
              {ports.length > 1 ? `${count} ${label.toLowerCase()}` : label}
            </Badge>
          )
        );
      })}
    </Row>
  );
}
