import type { PathHealth, PathLoss } from "../../gen/ixward/registry/v1/surelink_pb";
import { Card, Chart, format, Grid, useCall, type Point } from "../../ui";
import { REFRESH, registry } from "../viewer";
import { seriesByPath } from "./series";

/** The registry's largest page. */
const RECORDS = 1000;
/** On a finer scale, the bounds around no loss at all would fill the chart. */
const LEAST_LOSS_SHOWN = 0.04;

export const lossRate = (loss: PathLoss | undefined) =>
  loss?.packets ? Number(loss.lost) / Number(loss.packets) : undefined;

const loss = (loss: PathLoss | undefined) => ({ value: lossRate(loss), low: loss?.lower, high: loss?.upper });

/** The latest history of one member's link to one peer. */
export function Charts({ asn, peerAsn }: { asn: number; peerAsn: number }) {
  const records = useCall(registry.listPathHealth, { asn, peerAsn, pageSize: RECORDS }, REFRESH.slow).data?.records;
  if (!records?.length) return null;
  const marks = records
    .flatMap(({ health }) => health?.alarms ?? [])
    .map(({ time, cause }) => ({ time: Number(time), label: `Alarm: ${cause}` }));
  const chart = (
    title: string,
    show: (value: number) => string,
    minTop: number,
    measure: (health: PathHealth) => Omit<Point, "time">,
  ) => (
    <Card title={title}>
      <Chart
        label={title}
        series={seriesByPath(records, measure)}
        format={show}
        minTop={minTop}
        marks={marks}
        height={170}
      />
    </Card>
  );
  return (
    <>
      <Grid min={17}>
        {chart(`Loss to ${format.asn(peerAsn)}`, format.percent, LEAST_LOSS_SHOWN, ({ forward }) => loss(forward))}
        {chart(`Loss from ${format.asn(peerAsn)}`, format.percent, LEAST_LOSS_SHOWN, ({ reverse }) => loss(reverse))}
        {chart("Round trip", format.microseconds, 1000, ({ roundTrip }) => ({ value: roundTrip?.median }))}
      </Grid>
      <small className="muted">Shading is the confidence bounds, and a dashed line is an alarm.</small>
    </>
  );
}
