import { useLocation, useNavigate } from "react-router";
import type { Remote } from "../rpc/call";
import { count } from "../text/format";
import { PAGE_PARAM, useParam } from "./filters";
import { Async } from "./states";
import { PAGE_SIZE, Pager, Rows, type TableProps } from "./Table";

/** The fields that ask for the page which the URL names. A view has one list that pages like this. */
export function usePage() {
  const [pageToken] = useParam(PAGE_PARAM);
  return { pageSize: PAGE_SIZE, pageToken };
}

interface Props<Response, Row> extends TableProps<Row> {
  of: Remote<Response>;
  rows: (response: Response) => readonly Row[];
  /** The number of rows on all pages, if the server gives it. */
  total?: (response: Response) => number | bigint;
}

/** Rows that a server gives a page at a time. Make the request with usePage. */
export function PagedTable<Response extends { nextPageToken: string }, Row>({
  of,
  rows,
  total,
  ...table
}: Props<Response, Row>) {
  const { pageToken } = usePage();
  const location = useLocation();
  const navigate = useNavigate();
  // Tokens lead only forwards, so the way back is kept in the browser's history. A shared link has none.
  const trail = (location.state as { trail?: string[] } | null)?.trail ?? [];
  const fromStart = pageToken === "" || trail[0] === "";
  const go = (token: string, trail: string[]) => {
    const params = new URLSearchParams(location.search);
    if (token) params.set(PAGE_PARAM, token);
    else params.delete(PAGE_PARAM);
    void navigate({ pathname: location.pathname, search: params.toString() }, { state: { trail } });
  };
  const summary = (response: Response) => {
    const before = trail.length * PAGE_SIZE;
    const shown = rows(response).length;
    const range = fromStart && shown > 0 ? `${count(before + 1)}–${count(before + shown)}` : count(shown);
    return total ? `${range} of ${count(total(response))}` : range;
  };
  const next = of.data?.nextPageToken;
  return (
    <>
      <Async of={of}>{(response) => <Rows {...table} rows={rows(response)} busy={of.outdated} />}</Async>
      <Pager
        summary={of.data && summary(of.data)}
        previous={pageToken ? () => go(trail.at(-1) ?? "", trail.slice(0, -1)) : undefined}
        previousLabel={pageToken && trail.length === 0 ? "First" : "Previous"}
        next={next ? () => !of.outdated && go(next, [...trail, pageToken]) : undefined}
      />
    </>
  );
}
