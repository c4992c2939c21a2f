import { Operator, type Condition, type GetStatusResponse } from "../../gen/ixward/registry/v1/publication_pb";
import { Badge, Card, Facts, format, Table, Time } from "../../ui";
import { Key, Listed } from "../cells";
import { useViewer } from "../viewer";

const Up = ({ condition }: { condition?: Condition }) =>
  condition?.ok ? <Badge tone="good">Up</Badge> : <Badge tone="bad">Down</Badge>;

export function Directory({ status }: { status: GetStatusResponse }) {
  const { otherOperator } = useViewer();
  return (
    <Card title="Registry and directory">
      <Facts
        facts={{
          Database: <Up condition={status.database} />,
          [`Link to the ${otherOperator}`]: <Up condition={status.peer} />,
          Directory: status.directoryVersion ? (
            <>
              Version {format.count(status.directoryVersion)}, expires <Time at={status.directoryExpires} />
            </>
          ) : (
            "None yet"
          ),
          "Route server AS": format.asn(status.routeServerAsn),
          "Exchange’s root key": <Key bytes={status.exchangeKeys.at(-1)} />,
          "Partner’s root key": <Key bytes={status.partnerKeys.at(-1)} />,
        }}
      />
    </Card>
  );
}

export function RouteServers({ status }: { status: GetStatusResponse }) {
  return (
    <Card flush title="Route servers">
      <Table
        label="Route servers"
        rows={status.routeServers}
        pageSize={8}
        empty="No route server is listed"
        columns={[
          { header: "Pair", cell: ({ server }) => server?.pair },
          { header: "Operator", cell: ({ operator }) => (operator === Operator.EXCHANGE ? "Exchange" : "Partner") },
          { header: "Endpoint", kind: "mono", cell: ({ server }) => server?.endpoint },
          { header: "Directory", cell: ({ listed }) => <Listed listed={listed} /> },
        ]}
      />
    </Card>
  );
}
