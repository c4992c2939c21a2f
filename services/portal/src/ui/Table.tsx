import { ChevronLeft, ChevronRight } from "lucide-react";
import { useState, type Key, type ReactNode } from "react";
import { count } from "../text/format";
import { Button } from "./Button";
import { useParam } from "./filters";
import { Empty } from "./states";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** "prose" wraps anywhere. "actions" hides the header, and keeps buttons together at the right. */
  kind?: "number" | "mono" | "prose" | "actions";
  /** Left out on a phone. */
  secondary?: boolean;
}

export interface TableProps<Row> {
  label: string;
  /** One that is false is left out. */
  columns: (Column<Row> | false)[];
  rowKey?: (row: Row) => Key;
  /** A title, or an <Empty>. */
  empty: ReactNode;
}

export const PAGE_SIZE = 50;

/** All the rows that it is given, with no paging. */
export function Rows<Row>({
  label,
  columns,
  rows,
  rowKey,
  empty,
  busy,
}: TableProps<Row> & { rows: readonly Row[]; busy?: boolean }) {
  if (rows.length === 0) return typeof empty === "string" ? <Empty title={empty} /> : empty;
  const shown = columns.filter((column) => column !== false);
  const classes = ({ kind, secondary }: Column<Row>) => [kind, secondary && "secondary"].filter(Boolean).join(" ");
  return (
    // It may scroll sideways, which needs the focus.
    <div className="table" role="group" aria-label={label} tabIndex={0}>
      <table aria-label={label} aria-busy={busy}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.header} scope="col" className={classes(column)}>
                <span className={column.kind === "actions" ? "unseen" : undefined}>{column.header}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={rowKey?.(row) ?? index}>
              {shown.map((column) => (
                <td key={column.header} className={classes(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface PagerProps {
  summary?: string;
  previous?: () => void;
  previousLabel?: string;
  next?: () => void;
}

export function Pager({ summary, previous, previousLabel = "Previous", next }: PagerProps) {
  if (!previous && !next) return null;
  return (
    <div className="pager">
      <span className="grow muted" aria-live="polite">
        {summary}
      </span>
      <Button small icon={ChevronLeft} aria-disabled={!previous} onClick={previous}>
        {previousLabel}
      </Button>
      <Button small aria-disabled={!next} onClick={next}>
        Next
        <ChevronRight />
      </Button>
    </div>
  );
}

interface Paging<Row> {
  rows: readonly Row[];
  pageSize?: number;
  /** The name under which the address holds the page's number. */
  param?: string;
}

/** A list that the browser has, a page at a time. */
export function Paged<Row>({
  rows,
  pageSize = PAGE_SIZE,
  param,
  children,
}: Paging<Row> & { children: (shown: Row[]) => ReactNode }) {
  const [own, setOwn] = useState(0);
  const [shared, setShared] = useParam(param ?? "");
  const wanted = param ? Math.max(0, (parseInt(shared) || 1) - 1) : own;
  const setPage = (page: number) => (param ? setShared(page > 0 ? String(page + 1) : "") : setOwn(page));
  const last = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
  const page = Math.min(wanted, last);
  const shown = rows.slice(page * pageSize, (page + 1) * pageSize);
  return (
    <>
      {children(shown)}
      <Pager
        summary={`${count(page * pageSize + 1)}–${count(page * pageSize + shown.length)} of ${count(rows.length)}`}
        previous={page > 0 ? () => setPage(page - 1) : undefined}
        next={page < last ? () => setPage(page + 1) : undefined}
      />
    </>
  );
}

export const Table = <Row,>({ rows, pageSize, param, ...table }: TableProps<Row> & Paging<Row>) => (
  <Paged rows={rows} pageSize={pageSize} param={param}>
    {(shown) => <Rows {...table} rows={shown} />}
  </Paged>
);
