import { ChartLine, Waypoints } from "lucide-react";
import type { Status } from "../../gen/ixward/surelink/v1/link_pb";
import { Card, Empty, format, LinkButton, Notice, Page, sentence } from "../../ui";
import { useSurelinks } from "../api";
import { links } from "../links";
import { WhoSeesSurelinks } from "../privacy";
import { Service } from "../Service";
import { LinkNotices, Paths } from "./Paths";
import { LinkBadge } from "./states";

export function Surelinks() {
  return (
    <Page title="Surelinks" description="Encrypted links to other members, which leave a path that drops or delays.">
      <Service name="surelink" of={useSurelinks()}>
        {({ status }) => status && <Links status={status} />}
      </Service>
      <WhoSeesSurelinks />
    </Page>
  );
}

function Links({ status }: { status: Status }) {
  return (
    <>
      {status.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {sentence(warning)}
        </Notice>
      ))}
      {status.links.length > 0 && !status.monitored && (
        <Notice tone="warn" title="The monitor is not running">
          The paths keep their shares, and none is left if it fails.
        </Notice>
      )}
      {status.askers.map(({ asn, name, port }) => (
        <Notice key={port} title={`${format.asn(asn)} (${name}) seems to be asking for a link`}>
          To consent, run <code>ixward surelink up {format.asn(asn)}</code>.
        </Notice>
      ))}
      {status.links.map((link) => (
        <Card
          key={link.name}
          flush
          title={`${link.name} ${link.peerName}`}
          description={format.plural(link.prefixCount, "prefix", "prefixes")}
          actions={
            <>
              <LinkBadge link={link} />
              <LinkButton small icon={ChartLine} to={links.surelink(link.name)} aria-label={`History of ${link.name}`}>
                History
              </LinkButton>
            </>
          }
        >
          <LinkNotices link={link} />
          <Paths link={link} />
        </Card>
      ))}
      {status.links.length === 0 && (
        <Card>
          <Empty icon={Waypoints} title="You have no links">
            Run <code>ixward surelink up AS</code> with the peer’s number. The peer does the same with yours.
          </Empty>
        </Card>
      )}
    </>
  );
}
