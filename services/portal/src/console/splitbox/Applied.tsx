import { RuleService } from "../../gen/ixward/agent/v1/text_pb";
import type { AppliedRules, ShownMask } from "../../gen/ixward/splitbox/v1/client_pb";
import { Async, Badge, Card, format, Mono, Muted, None, Table, useCall } from "../../ui";

export function Hits({ rules: { text, hits } }: { rules: AppliedRules }) {
  const outline = useCall(RuleService.method.checkSplitboxRules, { text });
  const counts = new Map(hits.map((hit) => [`${hit.function} ${hit.rule ?? ""}`, hit]));
  const rows = (outline.data?.functions ?? []).flatMap(({ name, rules, defaultAction }, place) => {
    const owner = name || `Function ${place + 1}`;
    return [
      ...rules.map((rule, index) => ({
        ...rule,
        name: rule.name || `Rule ${index + 1}`,
        owner,
        hit: counts.get(`${place} ${index}`),
      })),
      { name: "", line: 0, action: defaultAction, owner, hit: counts.get(`${place} `) },
    ];
  });
  return (
    <Card flush title="Rules in force" description="Hits since they were applied, or the client started.">
      <Async of={outline}>
        {({ functions }) => (
          <Table
            label="Rules in force"
            param="rules"
            rows={rows}
            pageSize={20}
            empty="This agent cannot read the client’s rules"
            columns={[
              functions.length > 1 && { header: "Function", cell: ({ owner }) => owner },
              { header: "Rule", cell: ({ name }) => <span className="name">{name || <Muted>All else</Muted>}</span> },
              { header: "Line", kind: "number", secondary: true, cell: ({ line }) => line || <None /> },
              { header: "Action", cell: ({ action }) => <Mono>{action}</Mono> },
              { header: "Packets", kind: "number", cell: ({ hit }) => format.count(hit?.packets ?? 0) },
              {
                header: "Bytes",
                kind: "number",
                secondary: true,
                cell: ({ hit }) => format.scaled(hit?.bytes ?? 0, "B"),
              },
            ]}
          />
        )}
      </Async>
    </Card>
  );
}

function Mask({ of: mask }: { of: ShownMask | undefined }) {
  if (!mask) return <None />;
  return (
    <>
      <Mono>{mask.fields || "no field"}</Mono> {mask.decoy && <Badge>Decoy</Badge>}
    </>
  );
}

export function Masks({ rules: { ipv4Masks, ipv6Masks } }: { rules: AppliedRules }) {
  return (
    <Card
      flush
      title="What the exchange is told"
      description="The header fields of each mask, with no values. It is not told which are decoys."
    >
      <Table
        label="Masks"
        param="masks"
        rows={ipv4Masks.map((ipv4, index) => ({ ipv4, ipv6: ipv6Masks[index] }))}
        pageSize={8}
        empty="There are no masks"
        columns={[
          { header: "IPv4", cell: ({ ipv4 }) => <Mask of={ipv4} /> },
          { header: "IPv6", cell: ({ ipv6 }) => <Mask of={ipv6} /> },
        ]}
      />
    </Card>
  );
}
