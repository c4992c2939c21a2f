import { Link } from "react-router";
import type { Announcement } from "../../gen/ixward/agent/v1/agent_pb";
import { Empty, format, Page, Pager, Rows, Segments, useParam, type Column } from "../../ui";
import { useStatus } from "../api";
import { Words } from "../cells";
import { links } from "../links";
import { WhoSeesRoutes } from "../privacy";
import { useAnnouncements } from "./glass";
import { AnnouncementState, AsPath } from "./marks";
import { usePlace } from "./paging";
import { Results, SearchCard, useQuery } from "./Search";

const VIEWS = [
  { value: "", label: "All" },
  { value: "refused", label: "Refused" },
];

export function reach({ refusals, allowed, denied }: Announcement) {
  if (refusals.length > 0) return `Nobody: ${[...new Set(refusals.map(({ cause }) => cause?.name))].join(", ")}`;
  return `${format.count(allowed)} of ${format.plural(allowed + denied, "peer")}`;
}

const COLUMNS: Column<Announcement>[] = [
  { header: "Prefix", kind: "mono", cell: ({ prefix }) => <Link to={links.announced(prefix)}>{prefix}</Link> },
  { header: "State", cell: (announcement) => <AnnouncementState announcement={announcement} /> },
  { header: "Reaches", cell: reach },
  { header: "AS path", secondary: true, cell: ({ attributes }) => <AsPath of={attributes} /> },
  {
    header: "Communities",
    secondary: true,
    cell: ({ attributes }) => <Words words={attributes?.communities ?? []} most={4} />,
  },
];

export const NoAnnouncements = ({ searching }: { searching: boolean }) =>
  searching ? (
    <Empty title="No route of yours matches" />
  ) : (
    <Empty title="You announce no routes">They appear here once your router sends them to the agent.</Empty>
  );

export function Announced() {
  const { query, searching, mistake } = useQuery();
  const refused = useParam("view")[0] === "refused";
  const place = usePlace();
  const answer = useAnnouncements({ ...query, pageToken: place.token }, refused);
  const announced = useStatus().data?.announcedRoutes ?? 0;
  const empty = refused && !searching ? "None of your routes is refused" : <NoAnnouncements searching={searching} />;
  return (
    <Page title="Your routes" description={`Your router announces ${format.plural(announced, "route")}.`}>
      <SearchCard neighbour="Allowed to" views={<Segments label="Which routes" param="view" options={VIEWS} />}>
        <Results of={answer} mistake={mistake}>
          {({ rows, nextPageToken }) => (
            <>
              <Rows label="Your routes" columns={COLUMNS} rows={rows} busy={answer.outdated} empty={empty} />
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
