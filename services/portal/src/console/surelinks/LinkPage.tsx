import { Card, Empty, Muted, Page, useParam } from "../../ui";
import { useSurelinks } from "../api";
import { Words } from "../cells";
import { WhoSeesSurelinks } from "../privacy";
import { Service } from "../Service";
import { LinkHistory } from "./LinkHistory";
import { LinkNotices, Paths } from "./Paths";
import { LinkBadge } from "./states";

const PREFIXES_SHOWN = 24;

export function LinkPage() {
  const [name] = useParam("name");
  const answer = useSurelinks();
  const link = answer.data?.status?.links.find((link) => link.name === name);
  return (
    <Page
      title={link ? `${link.name} ${link.peerName}` : "Surelink"}
      back={{ to: "/surelinks", label: "Surelinks" }}
      badges={link && <LinkBadge link={link} />}
    >
      <Service name="surelink" of={answer}>
        {() =>
          link ? (
            <>
              <LinkNotices link={link} />
              <Card flush title="Paths" description="Loss and round trip are for the last 10 s.">
                <Paths link={link} />
              </Card>
              {link.spec ? <LinkHistory name={name} /> : <Muted>A stock peer’s path is not measured.</Muted>}
              <Card title="Prefixes reached through the link">
                <p>
                  <Words words={link.prefixes.slice(0, PREFIXES_SHOWN)} />
                  {link.prefixCount > PREFIXES_SHOWN && <Muted>and {link.prefixCount - PREFIXES_SHOWN} more</Muted>}
                </p>
              </Card>
            </>
          ) : (
            <Card>
              <Empty title={`You have no link named “${name}”`} />
            </Card>
          )
        }
      </Service>
      <WhoSeesSurelinks />
    </Page>
  );
}
