import { CircleCheck } from "lucide-react";
import type { RefusedRoute } from "../../gen/ixward/registry/v1/session_pb";
import { Reason, RouteKind } from "../../gen/ixward/routes/v1/reason_pb";
import { reasonText } from "../../text/reasons";
import {
  Badge,
  Card,
  Choice,
  Empty,
  format,
  None,
  Notice,
  Page,
  PagedTable,
  Row,
  SearchBox,
  useCall,
  usePage,
  useParam,
} from "../../ui";
import { memberColumn } from "../cells";
import { REFRESH, registry } from "../viewer";
import { WhoSeesRoutes } from "./WhoSeesRoutes";

/** The others are found by agents, which alone see a route's path. */
const SERVERS_REASONS = [
  Reason.IRR_PREFIX,
  Reason.IRR_ORIGIN,
  Reason.RPKI_INVALID,
  Reason.PREFIX_LENGTH,
  Reason.PREFIX_LIMIT,
  Reason.BOGON_PREFIX,
  Reason.PEERING_LAN,
  Reason.BLACKHOLE,
  Reason.NOT_RELAYABLE,
];

const OPTIONS = [
  { value: "", label: "Any reason" },
  ...SERVERS_REASONS.map(reasonText).map(({ name }) => ({ value: name, label: name })),
];

/** The registry knows no more of one port's. */
const MOST_LISTED = 1000;

function Prefix({ route: { refusal } }: { route: RefusedRoute }) {
  return (
    <Row>
      {refusal?.prefix}
      {refusal?.kind === RouteKind.BLACKHOLE && <Badge>Blackhole</Badge>}
      {refusal?.relayedAsn ? <Badge>For {format.asn(refusal.relayedAsn)}</Badge> : null}
    </Row>
  );
}

export function RefusedList({ asn }: { asn?: number }) {
  const [search] = useParam("q");
  const [reasonName] = useParam("reason");
  const reason = SERVERS_REASONS.find((reason) => reasonText(reason).name === reasonName);
  const refused = useCall(registry.listRefusedRoutes, { ...usePage(), asn, search, reason }, REFRESH.list);
  const totals = useCall(registry.listSessions, { asn, pageSize: 1 }, REFRESH.list).data;
  const silent = totals?.servers.every((server) => !server.reporting);
  const nothing = silent ? "Nothing is known" : <Empty icon={CircleCheck} title="No prefix is refused" />;
  return (
    <>
      {silent && (
        <Notice tone="warn" title="No route server is reporting">
          What the servers refuse is not known at present.
        </Notice>
      )}
      {totals && totals.refused > MOST_LISTED && (
        <Notice>
          {format.count(totals.refused)} routes are refused. At most {format.count(MOST_LISTED)} of each port are
          listed.
        </Notice>
      )}
      <Card
        flush
        actions={
          <>
            <SearchBox label="Search refused prefixes" placeholder="Prefix, address, AS number or name" />
            <Choice label="Reason" param="reason" options={OPTIONS} />
          </>
        }
      >
        <PagedTable
          label="Refused prefixes"
          of={refused}
          rows={(response) => response.routes}
          empty={search || reason ? "No refused prefix matches" : nothing}
          columns={[
            { header: "Prefix", kind: "mono", cell: (route) => <Prefix route={route} /> },
            memberColumn(asn, (route: RefusedRoute) => route.asn),
            { header: "Port", kind: "mono", secondary: true, cell: ({ address }) => address },
            {
              header: "Origin",
              secondary: true,
              cell: ({ refusal }) => (refusal?.originAsn ? format.asn(refusal.originAsn) : <None />),
            },
            {
              header: "Reason",
              cell: ({ refusal }) => refusal && <Badge tone="warn">{reasonText(refusal.reason).name}</Badge>,
            },
            {
              header: "Meaning",
              kind: "prose",
              secondary: true,
              cell: ({ refusal }) => refusal && reasonText(refusal.reason).meaning,
            },
          ]}
        />
      </Card>
      <WhoSeesRoutes />
    </>
  );
}

export const Refused = () => (
  <Page
    title="Refused prefixes"
    description="What the route servers hold back. They cannot see AS paths, so those checks show in a member’s console."
  >
    <RefusedList />
  </Page>
);
