import { Handshake } from "lucide-react";
import { DisputeKind } from "../../gen/ixward/registry/v1/publication_pb";
import { Badge, Card, Empty, None, Page, PagedTable, Row, sentence, useCall, usePage } from "../../ui";
import { MemberLink } from "../cells";
import { REFRESH, registry, useViewer } from "../viewer";

const KINDS: Partial<Record<DisputeKind, string>> = {
  [DisputeKind.UNCONFIRMED]: "One operator only",
  [DisputeKind.PORT]: "Port",
  [DisputeKind.CONFLICT]: "Conflict",
  [DisputeKind.NAME]: "Name",
  [DisputeKind.PREFIXES]: "Prefixes",
  [DisputeKind.CLASSIC]: "Classic",
  [DisputeKind.LIMITS]: "Limits",
  [DisputeKind.SURELINK]: "Surelink",
};

export function Disputes() {
  const { isStaff } = useViewer();
  const disputes = useCall(registry.listDisputes, usePage(), REFRESH.list);
  return (
    <Page
      title="Disputes"
      description="Records on which the two operators differ. A dispute blocks no other record, and ends when they agree."
    >
      <Card flush>
        <PagedTable
          label="Disputes"
          of={disputes}
          rows={(response) => response.disputes}
          empty={
            <Empty icon={Handshake} title={`The operators agree on ${isStaff ? "everything" : "your networks"}`} />
          }
          columns={[
            { header: "Member", cell: ({ asn }) => <MemberLink asn={asn} /> },
            { header: "Port", kind: "mono", secondary: true, cell: ({ address }) => address || <None /> },
            {
              header: "Kind",
              cell: ({ kind, held }) => (
                <Row>
                  <Badge>{KINDS[kind] ?? "Other"}</Badge>
                  {held && (
                    <Badge tone="warn" title="The directory keeps what both last agreed on.">
                      Held
                    </Badge>
                  )}
                </Row>
              ),
            },
            { header: "What differs", kind: "prose", cell: ({ detail }) => sentence(detail) },
          ]}
        />
      </Card>
    </Page>
  );
}
