import type { ServerStatus } from "../../gen/ixward/agent/v1/agent_pb";
import { Badge, Card, format, Grid, Muted, Row, Rows, sentence } from "../../ui";
import { useOffer } from "../api";

function ServerState({ server: { connected, paired, inBand, error } }: { server: ServerStatus }) {
  return (
    <Row>
      {!connected && <Badge tone="bad">Down</Badge>}
      {connected && (paired ? <Badge tone="good">Connected</Badge> : <Badge tone="warn">Unpaired</Badge>)}
      {connected && inBand && <Badge tone="warn">In band</Badge>}
      {error && <Muted>{sentence(error)}</Muted>}
    </Row>
  );
}

export function Sessions({ servers }: { servers: ServerStatus[] }) {
  const { bgpSessions } = useOffer();
  return (
    <Grid>
      <Card flush title="Route servers">
        <Rows
          label="Route servers"
          rows={servers}
          empty="The directory lists no route server"
          columns={[
            { header: "Server", cell: ({ side, pair }) => `${side}, pair ${pair}` },
            { header: "Endpoint", kind: "mono", secondary: true, cell: ({ endpoint }) => endpoint },
            { header: "State", cell: (server) => <ServerState server={server} /> },
          ]}
        />
      </Card>
      <Card flush title="BGP sessions">
        <Rows
          label="BGP sessions"
          rows={bgpSessions}
          empty="No router is configured"
          columns={[
            { header: "Neighbour", kind: "mono", cell: ({ address }) => address },
            {
              header: "State",
              cell: (it) => (it.established ? <Badge tone="good">Established</Badge> : <Badge tone="bad">Down</Badge>),
            },
            { header: "Routes sent", kind: "number", cell: ({ advertisedRoutes }) => format.count(advertisedRoutes) },
          ]}
        />
      </Card>
    </Grid>
  );
}
