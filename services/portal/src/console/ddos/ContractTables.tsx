import type { DirectSender } from "../../gen/ixward/agent/v1/audit_pb";
import type { Contract } from "../../gen/ixward/agent/v1/contract_pb";
import { Badge, Card, format, Muted, Row, Rows, sentence, Simulated, Table } from "../../ui";
import { Network } from "../cells";

export function RuleTable({ contract }: { contract: Contract }) {
  return (
    <Card flush title="Rules" description="The first that matches decides. Other traffic passes.">
      <Table
        label="Rules"
        param="rules"
        rows={contract.rules.map((rule, index) => ({ ...rule, number: index + 1 }))}
        pageSize={20}
        empty="It has no rules"
        columns={[
          {
            header: "Rule",
            cell: ({ name, number, flowspec }) => (
              <span className="name">
                {name || `Rule ${number}`} {flowspec && <Badge>FlowSpec</Badge>}
              </span>
            ),
          },
          { header: "Action", kind: "mono", cell: ({ action }) => action },
          { header: "Packets", kind: "number", cell: ({ packets }) => format.count(packets) },
          { header: "Bytes", kind: "number", secondary: true, cell: ({ bytes }) => format.scaled(bytes, "B") },
        ]}
      />
    </Card>
  );
}

export function Instances({ contract: { instances } }: { contract: Contract }) {
  if (instances.length === 0) return null;
  return (
    <Card flush title="Instances">
      <Rows
        label="Instances"
        rows={instances}
        empty=""
        columns={[
          { header: "Instance", kind: "mono", secondary: true, cell: ({ endpoint }) => endpoint },
          { header: "Next hop", kind: "mono", secondary: true, cell: ({ nextHop }) => nextHop },
          { header: "Share", kind: "number", cell: ({ weight }) => format.percent(weight) },
          { header: "Rules", secondary: true, cell: ({ installed }) => (installed ? "Installed" : "Pending") },
          {
            header: "Attestation",
            kind: "prose",
            cell: ({ attestation, simulated, error }) => (
              <Row>
                {simulated && <Simulated />}
                {attestation || <Muted>Not checked yet</Muted>}
                {error && <strong>{sentence(error)}</strong>}
              </Row>
            ),
          },
        ]}
      />
    </Card>
  );
}

function Sender({ of: sender }: { of: DirectSender }) {
  if (sender.filter) return `An earlier instance, ${sender.name}`;
  return sender.asn ? <Network member={sender} /> : <Muted>Unknown</Muted>;
}

export function DirectSenders({ senders }: { senders: DirectSender[] }) {
  if (senders.length === 0) return null;
  return (
    <Card flush title="Who still sends direct" description="This went round the filter in the last audit round.">
      <Table
        label="Direct senders"
        param="senders"
        rows={senders}
        pageSize={10}
        empty=""
        columns={[
          { header: "Sender", cell: (sender) => <Sender of={sender} /> },
          { header: "MAC", kind: "mono", secondary: true, cell: ({ mac }) => mac },
          { header: "Packets", kind: "number", cell: ({ packets }) => format.count(packets) },
          { header: "Bytes", kind: "number", cell: ({ bytes }) => format.scaled(bytes, "B") },
        ]}
      />
    </Card>
  );
}
