import type { SurelinkEndpoint } from "../../gen/ixward/directory/v1/directory_pb";
import { PortState, type Member, type Port } from "../../gen/ixward/registry/v1/member_pb";
import { endpoint } from "../../text/address";
import { Card, Muted, sentence, Table } from "../../ui";
import { Key, Lines, Listed } from "../cells";
import { useViewer } from "../viewer";
import { AddPort, EditPort, RemovePort, RevokeKey } from "./PortActions";
import { PortStates } from "./PortState";
import { MakeToken } from "./Token";

function classic({ classic, listedClassic }: Port) {
  if (classic)
    return listedClassic ? "Yes" : <span title="There is no gateway, or the operators differ.">Not in effect</span>;
  return listedClassic ? <span title="It stays classic until both operators agree.">Held</span> : "No";
}

const hasKey = ({ state }: Port) => state !== PortState.UNENROLLED && state !== PortState.REVOKED;

export function Ports({ member }: { member: Member }) {
  const { isAdmin, isOperatorAdmin } = useViewer();
  return (
    <Card flush title="Ports and keys" actions={isOperatorAdmin && <AddPort asn={member.asn} />}>
      <Table
        label="Ports"
        rows={member.ports}
        rowKey={(port) => port.addresses[0] ?? ""}
        empty="This member has no ports"
        columns={[
          { header: "Addresses", kind: "mono", cell: (port) => <Lines lines={port.addresses} /> },
          { header: "MACs", kind: "mono", secondary: true, cell: (port) => <Lines lines={port.macs} /> },
          { header: "Key", secondary: true, cell: (port) => <Key bytes={port.key} /> },
          {
            header: "State",
            cell: (port) => (
              <>
                <PortStates ports={[port]} />
                {port.detail && (
                  <small>
                    <Muted>{sentence(port.detail)}</Muted>
                  </small>
                )}
              </>
            ),
          },
          { header: "Classic", secondary: true, cell: classic },
          isAdmin && {
            header: "Actions",
            kind: "actions",
            cell: (port) => (
              <>
                {hasKey(port) && <RevokeKey port={port} />}
                {isOperatorAdmin && (
                  <>
                    <EditPort port={port} />
                    <RemovePort port={port} />
                  </>
                )}
                <MakeToken port={port} />
              </>
            ),
          },
        ]}
      />
    </Card>
  );
}

/** The endpoints that a port has stated, and those that only the directory still has. */
function endpointsOf(port: Port) {
  const name = (one: SurelinkEndpoint) => `${one.network} ${endpoint(one.address, one.port)}`;
  const listed = new Set(port.listedSurelinkEndpoints.map(name));
  const all = new Map([...port.surelinkEndpoints, ...port.listedSurelinkEndpoints].map((one) => [name(one), one]));
  return Array.from(all, ([name, one]) => ({ one, port: port.addresses[0], listed: listed.has(name) }));
}

export function SurelinkEndpoints({ member }: { member: Member }) {
  return (
    <Card flush title="Endpoints" description="Where each port’s tunnel takes UDP.">
      <Table
        label="Surelink endpoints"
        rows={member.ports.flatMap(endpointsOf)}
        empty="No port runs a surelink tunnel"
        columns={[
          { header: "Port", kind: "mono", cell: ({ port }) => port },
          { header: "Network", cell: ({ one }) => one.network },
          { header: "Endpoint", kind: "mono", cell: ({ one }) => endpoint(one.address, one.port) },
          { header: "Directory", cell: ({ listed }) => <Listed listed={listed} /> },
        ]}
      />
    </Card>
  );
}
