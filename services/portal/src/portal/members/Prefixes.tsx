import { FileUp } from "lucide-react";
import type { Member } from "../../gen/ixward/registry/v1/member_pb";
import {
  Badge,
  Card,
  Facts,
  format,
  FormButton,
  PagedTable,
  TextField,
  toast,
  useAction,
  useCall,
  usePage,
} from "../../ui";
import { REFRESH, registry, useViewer } from "../viewer";
import { readFiles } from "./files";

const SHOWN_ORIGINS = 40;

const limit = (value: number) => (value ? format.count(value) : "The route server’s default");

function ImportIrr({ asn }: { asn: number }) {
  const importIrr = useAction(registry.importIrr);
  return (
    <FormButton
      label="Import IRR data"
      icon={FileUp}
      title={`Import IRR data for ${format.asn(asn)}`}
      submit="Replace"
      onSubmit={async ({ data }) => {
        const { added, removed } = await importIrr({ asn, files: await readFiles(data, "files", "irr") });
        toast(`Added ${format.count(added)} and removed ${format.count(removed)} ranges and origins.`);
      }}
    >
      <TextField
        name="files"
        type="file"
        label="Outputs of bgpq4 -j"
        hint="They replace all of this member’s IRR data, so choose the IPv4, IPv6 and origin files together."
        multiple
        required
      />
    </FormButton>
  );
}

export function Prefixes({ member }: { member: Member }) {
  const { isOperatorAdmin, otherOperator } = useViewer();
  const { asn } = member;
  const prefixes = useCall(registry.listPrefixes, { ...usePage(), asn }, REFRESH.list);
  // Only a first page has them.
  const origins = useCall(registry.listPrefixes, { pageSize: 1, asn }).data?.origins ?? [];
  const more = origins.length - SHOWN_ORIGINS;
  return (
    <>
      <Card title="Limits and origins">
        <Facts
          facts={{
            "IPv4 prefix limit": limit(member.maxPrefixesIpv4),
            "IPv6 prefix limit": limit(member.maxPrefixesIpv6),
            Origins:
              origins.slice(0, SHOWN_ORIGINS).map(format.asn).join(", ") +
              (more > 0 ? ` and ${format.count(more)} more` : ""),
          }}
        />
      </Card>
      <Card
        flush
        title="Authorised prefixes"
        description="From this operator’s IRR data and ROAs. A prefix counts once both operators have it."
        actions={isOperatorAdmin && <ImportIrr asn={asn} />}
      >
        <PagedTable
          label="Authorised prefixes"
          of={prefixes}
          rows={(response) => response.prefixes}
          empty="No prefix is authorised"
          columns={[
            { header: "Prefix", kind: "mono", cell: ({ prefix }) => prefix },
            {
              header: "Lengths",
              kind: "mono",
              cell: ({ minLength, maxLength }) =>
                minLength === maxLength ? `/${minLength}` : `/${minLength} to /${maxLength}`,
            },
            {
              header: "Directory",
              cell: ({ agreed }) =>
                agreed ? (
                  <Badge tone="good">Agreed</Badge>
                ) : (
                  <Badge tone="warn">Not confirmed by the {otherOperator}</Badge>
                ),
            },
          ]}
        />
      </Card>
    </>
  );
}
