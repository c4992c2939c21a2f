import { Trash2, Waypoints, X } from "lucide-react";
import { Link } from "react-router";
import {
  PathDirection,
  type PathAlarm,
  type PathLoss,
  type SharedPathHealth,
} from "../../gen/ixward/registry/v1/surelink_pb";
import {
  Badge,
  Button,
  Card,
  Empty,
  format,
  FormButton,
  None,
  Page,
  PagedTable,
  parse,
  Row,
  Segments,
  Time,
  toast,
  useAction,
  useCall,
  usePage,
  useParam,
  WhoSees,
  type Tone,
} from "../../ui";
import { memberColumn } from "../cells";
import { REFRESH, registry, useViewer } from "../viewer";
import { Charts, lossRate } from "./Charts";

const VIEWS = [
  { value: "", label: "All" },
  { value: "alarms", label: "With alarms" },
];

const TONES: Record<string, Tone> = { healthy: "good", recovering: "info", tolerated: "warn", bad: "bad" };

function Loss({ loss }: { loss: PathLoss | undefined }) {
  const rate = lossRate(loss);
  if (!loss || rate === undefined) return <None />;
  const bounds = `${format.percent(loss.lower)} to ${format.percent(loss.upper)}`;
  return <span title={`${bounds}, from ${format.plural(loss.packets, "packet")}`}>{format.percent(rate)}</span>;
}

const alarmName = ({ cause, direction }: PathAlarm) =>
  format.label(cause) +
  (direction === PathDirection.FORWARD ? " (out)" : direction === PathDirection.REVERSE ? " (back)" : "");

function DeleteHistory({ asn, peerAsn }: { asn: number; peerAsn?: number }) {
  const remove = useAction(registry.deletePathHealth);
  return (
    <FormButton
      label="Delete history"
      icon={Trash2}
      title={`Delete what ${format.asn(asn)} has shared${peerAsn ? ` about ${format.asn(peerAsn)}` : ""}?`}
      submit="Delete"
      submitKind="danger"
      onSubmit={async () => toast(`Deleted ${format.plural((await remove({ asn, peerAsn })).deleted, "record")}.`)}
    >
      <p>The records go from this registry, but not from its backups. A monitor that still shares will add new ones.</p>
    </FormButton>
  );
}

export function History({ asn }: { asn?: number }) {
  const { isAdmin } = useViewer();
  const [show] = useParam("show");
  const [peer, setPeer] = useParam("peer");
  const peerAsn = parse.tryAsn(peer);
  const history = useCall(
    registry.listPathHealth,
    { ...usePage(), asn, peerAsn, alarmed: show === "alarms" },
    REFRESH.list,
  );
  const peers = new Set(history.data?.records.map(({ health }) => health?.peerAsn));
  const charted = peerAsn ?? (peers.size === 1 ? [...peers][0] : undefined);
  return (
    <>
      {asn && charted && <Charts asn={asn} peerAsn={charted} />}
      <Card
        flush
        title="Shared history"
        description="On the member’s word. Choose a peer to see that link over time."
        actions={
          <>
            {peerAsn && (
              <Button icon={X} aria-label="Show all peers" onClick={() => setPeer("")}>
                {format.asn(peerAsn)}
              </Button>
            )}
            <Segments label="Show" param="show" options={VIEWS} />
            {isAdmin && asn && peers.size > 0 && <DeleteHistory asn={asn} peerAsn={peerAsn} />}
          </>
        }
      >
        <PagedTable
          label="Surelink history"
          of={history}
          rows={(response) => response.records}
          empty={
            show || peerAsn ? (
              "No record matches"
            ) : (
              <Empty icon={Waypoints} title="No history has been shared">
                A member shares none unless its monitor is configured to.
              </Empty>
            )
          }
          columns={[
            { header: "Until (UTC)", cell: ({ health }) => <Time at={health?.end ?? 0} exact /> },
            memberColumn(asn, (record: SharedPathHealth) => record.asn),
            {
              header: "Peer",
              cell: ({ asn, health }) =>
                health && (
                  <Link to={`/members/${asn}/surelinks?peer=${health.peerAsn}`}>{format.asn(health.peerAsn)}</Link>
                ),
            },
            { header: "Path", cell: ({ health }) => health?.path },
            {
              header: "State out",
              cell: ({ health }) => health && <Badge tone={TONES[health.state]}>{format.label(health.state)}</Badge>,
            },
            { header: "Loss out", kind: "number", cell: ({ health }) => <Loss loss={health?.forward} /> },
            { header: "Loss back", kind: "number", cell: ({ health }) => <Loss loss={health?.reverse} /> },
            {
              header: "Round trip",
              kind: "number",
              cell: ({ health }) => (health?.roundTrip ? format.microseconds(health.roundTrip.median) : <None />),
            },
            {
              header: "Alarms",
              cell: ({ health }) =>
                health?.alarms.length ? (
                  <Row>
                    {health.alarms.map((alarm, index) => (
                      <Badge key={index} tone="bad">
                        {alarmName(alarm)}
                      </Badge>
                    ))}
                  </Row>
                ) : (
                  <None />
                ),
            },
          ]}
        />
      </Card>
      <WhoSees
        parties={{
          "The member":
            "Everything about its links, in its own console. It chooses whether to share any, and with which operator.",
          "This operator’s staff": "Only what is shared here: peers, packet counts, loss, delay and alarms.",
          "The peer": "Its own measurements. It does not see this history.",
        }}
      />
    </>
  );
}

export const Surelinks = () => (
  <Page title="Surelinks" description="How the paths between members have done, as far as they choose to share it.">
    <History />
  </Page>
);
