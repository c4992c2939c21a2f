import { Cable } from "lucide-react";
import { Link } from "react-router";
import {
  SessionState,
  type ListSessionsResponse,
  type PortSessions,
  type Session,
} from "../../gen/ixward/registry/v1/session_pb";
import {
  Badge,
  Card,
  Empty,
  format,
  Muted,
  None,
  Page,
  PagedTable,
  Row,
  SearchBox,
  Segments,
  Stat,
  Stats,
  Time,
  useCall,
  usePage,
  useParam,
  type Column,
  type Remote,
  type Tone,
} from "../../ui";
import { memberColumn } from "../cells";
import { REFRESH, registry } from "../viewer";
import { Servers } from "./Servers";
import { WhoSeesRoutes } from "./WhoSeesRoutes";

const VIEWS = [
  { value: "", label: "All" },
  { value: "down", label: "Not established" },
];

const STATES: Partial<Record<SessionState, { label: string; tone: Tone; meaning: string }>> = {
  [SessionState.ESTABLISHED]: {
    label: "Established",
    tone: "good",
    meaning: "Its agent has both servers of the pair.",
  },
  [SessionState.CONNECTED]: {
    label: "One server only",
    tone: "warn",
    meaning: "Its agent reaches this server, and has no session with the pair.",
  },
  [SessionState.DOWN]: { label: "Down", tone: "bad", meaning: "No agent of the port is connected." },
};

function State({ session }: { session: Session | undefined }) {
  const state = session && STATES[session.state];
  if (!state) return <Badge title="The server has not reported on this port.">Unknown</Badge>;
  return (
    <Row>
      <Badge tone={state.tone} title={state.meaning}>
        {state.label}
      </Badge>
      <Muted>
        <Time at={session.since} />
      </Muted>
    </Row>
  );
}

/** As on the server that has the most, which is how the registry makes its totals. */
function most({ sessions }: PortSessions, figure: "routes" | "refused") {
  const known = sessions.filter(({ state }) => state !== SessionState.UNSPECIFIED);
  return known.length > 0 ? Math.max(...known.map((session) => session[figure])) : undefined;
}

function Routes({ port }: { port: PortSessions }) {
  const routes = most(port, "routes");
  return routes === undefined ? <None /> : format.count(routes);
}

function Refused({ port }: { port: PortSessions }) {
  const refused = most(port, "refused");
  if (refused === undefined) return <None />;
  if (refused === 0) return <Muted>0</Muted>;
  return (
    <Link to={`/members/${port.asn}/refused`} aria-label={`${format.count(refused)} refused from ${port.address}`}>
      {format.count(refused)}
    </Link>
  );
}

function SessionTable({ of, asn, empty }: { of: Remote<ListSessionsResponse>; asn?: number; empty?: string }) {
  const servers = of.data?.servers ?? [];
  const states = servers.map(({ pair }): Column<PortSessions> => ({
    header: servers.length > 1 ? `Pair ${pair}` : "Session",
    cell: ({ sessions }) => <State session={sessions.find((session) => session.pair === pair)} />,
  }));
  return (
    <PagedTable
      label="Sessions"
      of={of}
      rows={(response) => response.ports}
      rowKey={(port) => port.address}
      empty={
        empty ?? (
          <Empty icon={Cable} title="No port is listed">
            A port can have a session once it has enrolled with both operators.
          </Empty>
        )
      }
      columns={[
        memberColumn(asn, (port: PortSessions) => port.asn),
        !asn && { header: "Name", secondary: true, cell: ({ name }) => name },
        { header: "Port", kind: "mono", cell: ({ address }) => address },
        ...states,
        { header: "Routes", kind: "number", cell: (port) => <Routes port={port} /> },
        { header: "Refused", kind: "number", cell: (port) => <Refused port={port} /> },
      ]}
    />
  );
}

export function MemberSessions({ asn }: { asn: number }) {
  const sessions = useCall(registry.listSessions, { ...usePage(), asn }, REFRESH.list);
  return (
    <Card flush title="Route server sessions">
      <SessionTable of={sessions} asn={asn} />
    </Card>
  );
}

function Totals({ totals }: { totals: ListSessionsResponse }) {
  const { totalPorts, establishedPorts, downPorts, routes, refused } = totals;
  // With no report, a zero would be a guess.
  const known = (value: number | bigint) => (totals.servers.some((one) => one.reporting) ? format.count(value) : "–");
  return (
    <Stats>
      <Stat
        label="Established"
        value={known(establishedPorts)}
        note={`of ${format.plural(totalPorts, "listed port")}`}
      />
      <Stat label="Without a session" value={known(downPorts)} tone={downPorts > 0 ? "warn" : undefined} />
      <Stat label="Routes announced" value={known(routes)} />
      <Stat label="Routes refused" value={known(refused)} to="/refused" />
    </Stats>
  );
}

export function Sessions() {
  const [search] = useParam("q");
  const [show] = useParam("show");
  const down = show === "down";
  const sessions = useCall(registry.listSessions, { ...usePage(), search, down }, REFRESH.list);
  return (
    <Page title="Sessions" description="Each port’s agent keeps a session with both servers of every pair.">
      {sessions.data && (
        <>
          <Totals totals={sessions.data} />
          <Servers servers={sessions.data.servers} />
        </>
      )}
      <Card
        flush
        actions={
          <>
            <SearchBox label="Search sessions" placeholder="AS number, name or address" />
            <Segments label="Show" param="show" options={VIEWS} />
          </>
        }
      >
        <SessionTable
          of={sessions}
          empty={search ? "No port matches" : down ? "Every session is established" : undefined}
        />
      </Card>
      <WhoSeesRoutes />
    </Page>
  );
}
