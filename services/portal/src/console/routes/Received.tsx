import { Link } from "react-router";
import { View, type Route } from "../../gen/ixward/agent/v1/agent_pb";
import { Empty, format, None, Page, Pager, Rows, Segments, useParam, type Column } from "../../ui";
import { useStatus } from "../api";
import { Network, Words } from "../cells";
import { links } from "../links";
import { WhoSeesRoutes } from "../privacy";
import { useRoutes } from "./glass";
import { AsPath, RouteState } from "./marks";
import { usePlace } from "./paging";
import { Results, SearchCard, useQuery } from "./Search";

const VIEWS = [
  { value: "", label: "All", view: View.ALL },
  { value: "best", label: "Best", view: View.BEST },
  { value: "usable", label: "Usable", view: View.UNSPECIFIED },
  { value: "filtered", label: "Filtered", view: View.FILTERED },
];

const COLUMNS: Column<Route>[] = [
  { header: "Prefix", kind: "mono", cell: ({ prefix }) => <Link to={links.received(prefix)}>{prefix}</Link> },
  { header: "State", cell: (route) => <RouteState route={route} /> },
  {
    header: "Why",
    kind: "mono",
    secondary: true,
    cell: ({ cause }) => <span title={cause?.explanation}>{cause?.name}</span>,
  },
  { header: "From", cell: ({ neighbour }) => <Network member={neighbour} /> },
  { header: "Preference", kind: "number", secondary: true, cell: (route) => route.localPreference ?? <None /> },
  { header: "AS path", secondary: true, cell: ({ attributes }) => <AsPath of={attributes} /> },
  {
    header: "Communities",
    secondary: true,
    cell: ({ attributes }) => <Words words={attributes?.communities ?? []} most={2} />,
  },
];

export function Received() {
  const { query, searching, mistake } = useQuery();
  const [chosen] = useParam("view");
  const place = usePlace();
  const view = VIEWS.find(({ value }) => value === chosen)?.view ?? View.ALL;
  const answer = useRoutes({ ...query, pageToken: place.token }, view);
  const held = useStatus().data?.heldRoutes ?? 0;
  const empty =
    searching || chosen ? (
      <Empty title="No route matches">
        A route that the servers withhold, or that is not allowed to you, never reaches your agent.
      </Empty>
    ) : (
      <Empty title="Your agent has no routes yet" />
    );
  return (
    <Page title="Looking glass" description={`Your agent holds ${format.plural(held, "route")} from other networks.`}>
      <SearchCard neighbour="Neighbour" views={<Segments label="Which routes" param="view" options={VIEWS} />}>
        <Results of={answer} mistake={mistake}>
          {({ rows, nextPageToken }) => (
            <>
              <Rows label="Routes" columns={COLUMNS} rows={rows} busy={answer.outdated} empty={empty} />
              <Pager
                summary={`${format.plural(rows.length, "route")} on this page`}
                {...place.pager(nextPageToken, answer.outdated)}
              />
            </>
          )}
        </Results>
      </SearchCard>
      <WhoSeesRoutes />
    </Page>
  );
}
