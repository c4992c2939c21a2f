import { Link } from "react-router";
import { Badge, Digest, format, None, type Column } from "../ui";

export const MemberLink = ({ asn }: { asn: number }) =>
  asn ? <Link to={`/members/${asn}`}>{format.asn(asn)}</Link> : <None />;

/** Left out of a list that is one member's. */
export function memberColumn<Row>(only: number | undefined, asnOf: (row: Row) => number): Column<Row> | false {
  return !only && { header: "Member", cell: (row) => <MemberLink asn={asnOf(row)} /> };
}

export const Lines = ({ lines }: { lines: readonly string[] }) =>
  lines.length > 0 ? lines.map((line) => <div key={line}>{line}</div>) : <None />;

export const Key = ({ bytes }: { bytes: Uint8Array | undefined }) =>
  bytes?.length ? <Digest value={format.base64(bytes)} label="the key" /> : <None />;

/** Whether the directory has something as this operator states it. */
export const Listed = ({ listed }: { listed: boolean }) =>
  listed ? <Badge tone="good">Listed</Badge> : <Badge tone="warn">Not listed</Badge>;
