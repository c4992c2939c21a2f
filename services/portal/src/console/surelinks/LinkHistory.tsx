import { Verdict } from "../../gen/ixward/surelink/v1/health_pb";
import { MonitorService, type HealthEvent, type HealthPoint } from "../../gen/ixward/surelink/v1/monitor_pb";
import {
  Async,
  Badge,
  Card,
  Chart,
  format,
  Grid,
  Notice,
  Segments,
  sentence,
  Table,
  Time,
  useParam,
  useStream,
} from "../../ui";
import { HISTORY_SECONDS, line, remember, secondsOf, share, type History } from "./history";
import { seconds } from "./Paths";
import { VerdictBadge, VERDICTS } from "./states";

const SPANS = [
  { value: "1m", label: "1 min", length: 60 },
  { value: "", label: "5 min", length: 300 },
  { value: "15m", label: "15 min", length: HISTORY_SECONDS },
];

export function LinkHistory({ name }: { name: string }) {
  const request = { link: name, historySeconds: HISTORY_SECONDS };
  const history = useStream(MonitorService.method.watchHealth, request, remember);
  return (
    <Async of={history}>
      {(history) => (
        <>
          {!history.latest.following && (
            <Notice tone="warn" title="The monitor gets no samples from the tunnel">
              The charts end where it last did.
            </Notice>
          )}
          <Charts history={history} />
          <Card flush title="Alarms and verdicts" description="The last 15 minutes, newest first.">
            <Events events={history.events} />
          </Card>
        </>
      )}
    </Async>
  );
}

function Charts({ history: { latest, points, events, end } }: { history: History }) {
  const [span] = useParam("span");
  const length = SPANS.find(({ value }) => value === span)?.length ?? HISTORY_SECONDS;
  const marks = events.flatMap((event) =>
    event.change.case === "raised"
      ? { time: secondsOf(event), label: `${event.path}: ${event.change.value.description}` }
      : [],
  );
  const chart = (
    title: string,
    show: (value: number) => string,
    minTop: number,
    measure: (point: HealthPoint) => number | undefined,
  ) => (
    <div className="stack path-chart">
      <h3>{title}</h3>
      <Chart
        label={title}
        series={Array.from(points, ([name, list]) => ({ name, points: line(list, measure) }))}
        format={show}
        minTop={minTop}
        marks={marks}
        from={end && end - length}
        to={end}
        height={160}
      />
    </div>
  );
  const limits = `${format.percent(latest.lossThreshold)} loss, or ${seconds(latest.delayBoundSeconds)} more delay`;
  return (
    <Card
      title="Over time"
      description={`A dashed line is an alarm: over ${limits} than the quickest path.`}
      actions={<Segments label="Span of time" param="span" options={SPANS} />}
    >
      <Grid>
        {chart("Loss to the peer", format.percent, 2 * latest.lossThreshold, (it) => share(it.lost, it.packets))}
        {chart("Loss from the peer", format.percent, 2 * latest.lossThreshold, (it) =>
          share(it.reverseLost, it.reversePackets),
        )}
      </Grid>
      <Grid>
        {chart("Round trip", seconds, 0.001, (it) => it.roundTripSeconds)}
        {chart("Weight in sharing the traffic", format.percent, 1, (it) => it.weight)}
      </Grid>
    </Card>
  );
}

function Change({ event: { change } }: { event: HealthEvent }) {
  if (change.case === "raised") return <Badge tone="bad">Alarm</Badge>;
  if (change.case === "cleared") return <Badge tone="good">Alarm cleared</Badge>;
  return change.value === Verdict.BAD ? (
    <Badge tone="warn">Failed over</Badge>
  ) : (
    <VerdictBadge verdict={change.value} />
  );
}

function detail({ change }: HealthEvent) {
  if (change.case === "verdict") return VERDICTS[change.value].event;
  return change.case && sentence(`${change.case === "cleared" ? "It was: " : ""}${change.value.description}`);
}

function Events({ events }: { events: HealthEvent[] }) {
  return (
    <Table
      label="Alarms and verdicts"
      param="events"
      rows={events.toReversed()}
      pageSize={10}
      empty="Nothing has changed"
      columns={[
        { header: "When", cell: (event) => <Time at={secondsOf(event)} /> },
        { header: "Path", cell: ({ path }) => path },
        { header: "Event", cell: (event) => <Change event={event} /> },
        { header: "Detail", kind: "prose", secondary: true, cell: detail },
      ]}
    />
  );
}
