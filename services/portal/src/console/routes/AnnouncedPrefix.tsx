import { Shield } from "lucide-react";
import type { Announcement } from "../../gen/ixward/agent/v1/agent_pb";
import { Card, Empty, Facts, LinkButton, Notice, Page, sentence, useParam } from "../../ui";
import { useOffer } from "../api";
import { links } from "../links";
import { WhoSeesRoutes } from "../privacy";
import { reach } from "./Announced";
import { exactly, useAnnouncements } from "./glass";
import { AnnouncementState, attributeFacts } from "./marks";
import { MatrixCard } from "./Matrix";
import { Results } from "./Search";

export function AnnouncedPrefix() {
  const [prefix] = useParam("prefix");
  const answer = useAnnouncements(exactly(prefix));
  const { readOnly, filterAbsent } = useOffer();
  return (
    <Page
      title={prefix || "Your route"}
      back={{ to: "/announced", label: "Your routes" }}
      actions={
        !readOnly &&
        !filterAbsent &&
        answer.data?.rows.some(({ refusals }) => refusals.length === 0) && (
          <LinkButton icon={Shield} to={links.protect(prefix)}>
            Stop an attack on it
          </LinkButton>
        )
      }
    >
      <Results of={answer}>
        {({ rows }) =>
          prefix && rows.length > 0 ? (
            <>
              {rows.map((announcement) => (
                <AnnouncementCard key={announcement.pathId} announcement={announcement} />
              ))}
              <MatrixCard query={exactly(prefix)} />
            </>
          ) : (
            <Card>
              <Empty title="You do not announce this prefix" />
            </Card>
          )
        }
      </Results>
      <WhoSeesRoutes />
    </Page>
  );
}

function AnnouncementCard({ announcement }: { announcement: Announcement }) {
  const causes = Map.groupBy(announcement.refusals, ({ cause }) => cause?.name);
  return (
    <Card title="As your router sent it" actions={<AnnouncementState announcement={announcement} />}>
      {Array.from(causes, ([name, refusals]) => (
        <Notice key={name} tone="bad" title={`Refused by ${refusals.map(({ by }) => by).join(" and ")}`}>
          {sentence(refusals[0]?.cause?.explanation ?? "")} <code className="muted">{name}</code>
        </Notice>
      ))}
      <Facts
        facts={{
          Reaches: reach(announcement),
          ...attributeFacts(announcement.attributes),
          "Path ID": announcement.pathId > 0 && announcement.pathId,
        }}
      />
    </Card>
  );
}
