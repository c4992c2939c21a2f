import { Link } from "react-router";
import type { FilterInstance } from "../../gen/ixward/registry/v1/fleet_pb";
import { Card, Choice, format, Table, useParam } from "../../ui";
import { MemberLink } from "../cells";

/** Which instance has which slice. */
export function Placement({ instances }: { instances: FilterInstance[] }) {
  const [chosen] = useParam("instance");
  const shown = instances.filter(({ endpoint }) => !chosen || endpoint === chosen);
  const slices = shown.flatMap(({ endpoint, slices }) => slices.map((slice) => ({ endpoint, ...slice })));
  const unlisted = shown.reduce((sum, { sliceCount }) => sum + sliceCount, 0) - slices.length;
  const endpoints = new Set([...instances.map(({ endpoint }) => endpoint), chosen].filter(Boolean));
  const options = [
    { value: "", label: "All instances" },
    ...Array.from(endpoints, (value) => ({ value, label: value })),
  ];
  return (
    <Card
      flush
      title="Placement"
      description={
        "A slice is a protected prefix on one instance." +
        (unlisted > 0 ? ` Only the busiest are listed, and ${format.count(unlisted)} more are placed.` : "")
      }
      actions={(endpoints.size > 1 || chosen) && <Choice label="Instance" param="instance" options={options} />}
    >
      <Table
        label="Slices"
        rows={slices.sort((a, b) => b.rate - a.rate)}
        pageSize={20}
        empty="No slice is placed"
        columns={[
          {
            header: "Prefix",
            kind: "mono",
            cell: ({ prefix }) => <Link to={`/contracts?q=${encodeURIComponent(prefix)}`}>{prefix}</Link>,
          },
          { header: "Member", cell: ({ asn }) => <MemberLink asn={asn} /> },
          { header: "Instance", kind: "mono", cell: ({ endpoint }) => endpoint },
          { header: "Rules", kind: "number", cell: ({ rules }) => format.count(rules) },
          { header: "Traffic", kind: "number", cell: ({ rate }) => format.bitRate(rate) },
        ]}
      />
    </Card>
  );
}
