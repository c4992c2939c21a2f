import type { ReactNode } from "react";
import { LookingGlassService } from "../../gen/ixward/agent/v1/glass_pb";
import { Card, format, Page, Pager, SearchBox, Segments, useCall, useParam } from "../../ui";
import { WhoSeesRoutes } from "../privacy";
import { NoAnnouncements } from "./Announced";
import { useMatrix, type Query } from "./glass";
import { Legend, MatrixTable } from "./MatrixTable";
import { usePlace } from "./paging";
import { Results } from "./Search";

const ROWS = 25;
const COLUMNS = 20;

export function Matrix() {
  const [text] = useParam("q");
  return (
    <Page title="Who gets what" description="Which peers your communities allow each of your routes to.">
      <MatrixCard query={{ text }} search={<SearchBox label="Search your routes" placeholder="Your routes" />} />
      <WhoSeesRoutes />
    </Page>
  );
}

/** At a large exchange it begins with the peers that are treated unlike the rest. */
function useExceptions() {
  const peers = useCall(LookingGlassService.method.listPeers, { query: { pageSize: 1 } }).data?.totalPeers;
  const usual = peers !== undefined && peers <= COLUMNS ? "all" : "exceptions";
  const [asked] = useParam("peers");
  const options = [
    { value: "all", label: "All peers" },
    { value: "exceptions", label: "Exceptions" },
  ].map((option) => (option.value === usual && asked !== usual ? { ...option, value: "" } : option));
  return { exceptions: (asked || usual) === "exceptions", options };
}

export function MatrixCard({ query, search }: { query: Query; search?: ReactNode }) {
  const [peer] = useParam("peer");
  const view = useExceptions();
  const exceptions = view.exceptions && !peer;
  const [rows, columns] = [usePlace(0), usePlace(1)];
  const answer = useMatrix(
    { ...query, pageSize: ROWS, pageToken: rows.token },
    { text: peer, pageSize: COLUMNS, pageToken: columns.token },
    exceptions,
  );
  const summary = (shown: number, total: number) =>
    `${format.count(shown)} of ${format.plural(total, exceptions ? "exception" : "peer")}`;
  return (
    <Card
      flush
      title={search ? undefined : "Who gets it"}
      actions={
        <>
          {search}
          <SearchBox label="Search peers" placeholder="Peers, by AS, name or address" param="peer" />
          {!peer && <Segments label="Which peers" param="peers" options={view.options} />}
        </>
      }
    >
      <Results of={answer}>
        {(matrix) =>
          matrix.rows.length === 0 ? (
            <NoAnnouncements searching={Boolean(query.text)} />
          ) : (
            <>
              <nav aria-label="Pages of peers" className="pager-above">
                <Pager
                  summary={summary(matrix.peers.length, matrix.totalPeers)}
                  {...columns.pager(matrix.nextPeerPageToken, answer.outdated)}
                />
              </nav>
              <MatrixTable matrix={matrix} withRest={exceptions} busy={answer.outdated} />
              {matrix.peers.length === 0 && (
                <p className="table-note">{exceptions ? "These routes treat all peers alike." : "No peer matches."}</p>
              )}
              <nav aria-label="Pages of routes">
                <Pager
                  summary={`${format.plural(matrix.rows.length, "route")} on this page`}
                  {...rows.pager(matrix.nextPageToken, answer.outdated)}
                />
              </nav>
              <Legend />
            </>
          )
        }
      </Results>
    </Card>
  );
}
