import type { AuditEvent } from "../gen/ixward/registry/v1/access_pb";
import { Card, Digest, Muted, Page, PagedTable, SearchBox, Time, useCall, usePage, useParam, type Column } from "../ui";
import { memberColumn } from "./cells";
import { REFRESH, registry } from "./viewer";

const Actor = ({ name }: { name: string }) =>
  name.startsWith("key ") ? (
    <span className="unbroken">
      <Muted>Key</Muted> <Digest value={name.slice("key ".length)} label="the key" />
    </span>
  ) : (
    name
  );

export const auditColumns = (asn?: number): (Column<AuditEvent> | false)[] => [
  { header: "Time (UTC)", cell: ({ time }) => <Time at={time} exact /> },
  { header: "Who", cell: ({ actor }) => <Actor name={actor} /> },
  { header: "Action", kind: "mono", cell: ({ action }) => action },
  memberColumn(asn, (event: AuditEvent) => event.asn),
  { header: "Detail", kind: "prose", cell: ({ detail }) => detail },
];

export function AuditList({ asn }: { asn?: number }) {
  const [search] = useParam("q");
  const events = useCall(registry.listAuditEvents, { ...usePage(), asn, search }, REFRESH.list);
  return (
    <Card flush actions={<SearchBox label="Search the audit log" placeholder="Who, action or detail" />}>
      <PagedTable
        label="Audit events"
        of={events}
        rows={(response) => response.events}
        rowKey={(event) => event.id}
        empty={search ? "No event matches" : "Nothing has been changed yet"}
        columns={auditColumns(asn)}
      />
    </Card>
  );
}

export const Audit = () => (
  <Page title="Audit log" description="Who changed what at this registry, newest first.">
    <AuditList />
  </Page>
);
