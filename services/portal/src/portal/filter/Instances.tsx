import { Server } from "lucide-react";
import { Enclave } from "../../gen/ixward/placement/v1/placement_pb";
import type { FilterInstance } from "../../gen/ixward/registry/v1/fleet_pb";
import { Badge, Card, Digest, Empty, format, Meter, Row, Simulated, Table } from "../../ui";

function State({ instance: { draining, overloaded, spare, pinned } }: { instance: FilterInstance }) {
  return (
    <Row>
      {overloaded && <Badge tone="bad">Overloaded</Badge>}
      {draining && <Badge tone="warn">Draining</Badge>}
      {!overloaded && !draining && <Badge tone="good">Live</Badge>}
      {spare && <Badge title="The fleet can do without it.">Spare</Badge>}
      {pinned > 0 && (
        <Badge tone="warn" title="These slices cannot move, because their agents do not confirm their orders.">
          {format.count(pinned)} pinned
        </Badge>
      )}
    </Row>
  );
}

function Attestation({ instance: { enclave, avoidedBy } }: { instance: FilterInstance }) {
  return (
    <Row>
      {enclave === Enclave.SIMULATED ? (
        <Simulated />
      ) : enclave === Enclave.SGX ? (
        <Badge tone="info">SGX</Badge>
      ) : (
        <Badge title="Its host does not say, so it may be simulated.">Not stated</Badge>
      )}
      {avoidedBy > 0 && (
        <Badge tone="bad" title="It failed their members’ attestation or audit.">
          Avoided by {format.plural(avoidedBy, "contract")}
        </Badge>
      )}
    </Row>
  );
}

export const Instances = ({ instances }: { instances: FilterInstance[] }) => (
  <Card
    flush
    title="Instances"
    description="On their hosts’ word. Each member attests an instance itself before it installs a rule there."
  >
    <Table
      label="Instances"
      rows={instances}
      rowKey={(instance) => format.hex(instance.id)}
      pageSize={20}
      empty={
        <Empty icon={Server} title="No instance is live">
          Members cannot filter until one reports to placement.
        </Empty>
      }
      columns={[
        { header: "Endpoint", kind: "mono", cell: ({ endpoint }) => endpoint },
        { header: "State", cell: (instance) => <State instance={instance} /> },
        { header: "Attestation", cell: (instance) => <Attestation instance={instance} /> },
        {
          header: "Traffic",
          cell: ({ rate, bandwidth }) => (
            <Meter fraction={rate / bandwidth}>
              {format.bitRate(rate)} of {format.bitRate(bandwidth)}
            </Meter>
          ),
        },
        {
          header: "Rules",
          cell: ({ rules, maxRules }) => (
            <Meter fraction={rules / maxRules}>
              {format.count(rules)} of {format.count(maxRules)}
            </Meter>
          ),
        },
        { header: "Slices", kind: "number", cell: ({ sliceCount }) => format.count(sliceCount) },
        {
          header: "ID",
          secondary: true,
          cell: ({ id }) => <Digest value={format.hex(id)} label="the instance’s ID" />,
        },
      ]}
    />
  </Card>
);
