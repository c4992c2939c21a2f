import { useEffect, useState } from "react";
import type { Contract, Volume } from "../../gen/ixward/agent/v1/contract_pb";
import { Card, Chart, format, Segments, Stat, Stats, useParam } from "../../ui";
import { withGaps } from "../gaps";

const SHORTEST_SPAN_SECONDS = 60;
const LONGEST_SPAN_SECONDS = 900;

const UNITS = [
  { value: "", label: "Bits" },
  { value: "packets", label: "Packets" },
];

type Sample = Pick<Contract, "passed" | "dropped"> & { time: number };

function Rate({ label, of }: { label: string; of: Volume | undefined }) {
  return (
    <Stat
      label={label}
      value={format.bitRate(of?.bytesPerSecond ?? 0)}
      note={`${format.packetRate(of?.packetsPerSecond ?? 0)} · ${format.scaled(of?.bytes ?? 0, "B")} in all`}
    />
  );
}

export const Rates = ({ contract }: { contract: Contract }) => (
  <Stats>
    <Rate label="Dropped" of={contract.dropped} />
    <Rate label="Passed" of={contract.passed} />
  </Stats>
);

/** The agent keeps no history, so the chart begins when the page opens. */
export function TrafficChart({ contract }: { contract: Contract }) {
  const [samples, setSamples] = useState<Sample[]>([]);
  useEffect(() => {
    const sample = { time: Date.now() / 1000, passed: contract.passed, dropped: contract.dropped };
    setSamples((old) => [...old.filter(({ time }) => time > sample.time - LONGEST_SPAN_SECONDS), sample]);
  }, [contract]);
  const inPackets = useParam("unit")[0] === "packets";
  const rate = (volume?: Volume) => (inPackets ? volume?.packetsPerSecond : 8 * (volume?.bytesPerSecond ?? 0)) ?? 0;
  const points = (kind: "passed" | "dropped") =>
    withGaps(samples.map((sample) => ({ time: sample.time, value: rate(sample[kind]) })));
  const from = samples[0]?.time;
  return (
    <Card title="Traffic" actions={<Segments label="Unit" param="unit" options={UNITS} />}>
      <Chart
        label="Dropped and passed traffic"
        series={[
          { name: "Dropped", tone: "bad", area: true, points: points("dropped") },
          { name: "Passed", tone: "good", area: true, points: points("passed") },
        ]}
        format={(value) => format.scaled(value, inPackets ? "pps" : "b/s")}
        minTop={inPackets ? 4 : 1000}
        from={from}
        to={from && Math.max(from + SHORTEST_SPAN_SECONDS, samples.at(-1)?.time ?? 0)}
        height={180}
      />
    </Card>
  );
}
