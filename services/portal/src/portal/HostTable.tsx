import type { ReactNode } from "react";
import type { FilterHost, SplitboxHost } from "../gen/ixward/directory/v1/directory_pb";
import { address } from "../text/address";
import { Table } from "../ui";
import { Key, Lines } from "./cells";

export function HostTable({
  label,
  hosts,
  empty,
}: {
  label: string;
  hosts: (FilterHost | SplitboxHost)[];
  empty: ReactNode;
}) {
  return (
    <Table
      label={label}
      rows={hosts}
      pageSize={20}
      empty={empty}
      columns={[
        { header: "Endpoint", kind: "mono", cell: ({ server }) => server?.endpoint },
        { header: "Peering LAN", kind: "mono", cell: ({ addresses }) => <Lines lines={addresses.map(address)} /> },
        { header: "Key", secondary: true, cell: ({ server }) => <Key bytes={server?.key} /> },
      ]}
    />
  );
}
