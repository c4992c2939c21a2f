import type { ServerSummary } from "../../gen/ixward/registry/v1/session_pb";
import { Badge, Card, format, None, Table, Time } from "../../ui";
import { serverHealth } from "./health";

const reported = (server: ServerSummary, value: number | bigint) => (server.reporting ? format.count(value) : <None />);

export function ServerState({ server }: { server: ServerSummary }) {
  const { label, tone, meaning } = serverHealth(server);
  return (
    <Badge tone={tone} title={meaning}>
      {label}
    </Badge>
  );
}

export const Servers = ({ servers }: { servers: ServerSummary[] }) => (
  <Card flush title="This operator’s route servers">
    <Table
      label="Route servers"
      rows={servers}
      rowKey={(server) => server.pair}
      empty="The directory lists no route server yet"
      columns={[
        { header: "Pair", cell: ({ pair }) => pair },
        { header: "Endpoint", kind: "mono", secondary: true, cell: ({ endpoint }) => endpoint },
        { header: "State", cell: (server) => <ServerState server={server} /> },
        { header: "Sessions", kind: "number", cell: (server) => reported(server, server.establishedPorts) },
        { header: "Routes", kind: "number", cell: (server) => reported(server, server.routes) },
        {
          header: "Directory version",
          kind: "number",
          secondary: true,
          cell: (server) => reported(server, server.directoryVersion),
        },
        { header: "Last report", secondary: true, cell: (server) => <Time at={server.reported} /> },
      ]}
    />
  </Card>
);
