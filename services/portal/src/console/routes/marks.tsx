import type { Announcement, Attributes, Route } from "../../gen/ixward/agent/v1/agent_pb";
import { Badge, Mono, Row } from "../../ui";
import { Words } from "../cells";

export function RouteState({ route }: { route: Route }) {
  return (
    <Row>
      {route.best && <Badge tone="good">Best</Badge>}
      {route.filtered && <Badge tone="bad">Filtered</Badge>}
      {!route.best && !route.filtered && <Badge>Usable</Badge>}
      {route.stale && <Badge tone="warn">Stale</Badge>}
      {route.relayed && <Badge tone="info">Relayed</Badge>}
      {route.steering?.nextHop && <Badge tone="info">Steered</Badge>}
    </Row>
  );
}

export function AnnouncementState({ announcement: { refusals, steered } }: { announcement: Announcement }) {
  return (
    <Row>
      {refusals.length > 0 ? <Badge tone="bad">Refused</Badge> : <Badge tone="good">Announced</Badge>}
      {steered && <Badge tone="info">Steered</Badge>}
    </Row>
  );
}

export const AsPath = ({ of }: { of: Attributes | undefined }) => (
  <Words words={of?.asPath.split(" ").filter(Boolean) ?? []} />
);

export const attributeFacts = (attributes: Attributes | undefined) => ({
  "AS path": <AsPath of={attributes} />,
  "Next hop": <Mono>{attributes?.nextHop}</Mono>,
  Origin: attributes?.origin,
  MED: attributes?.med,
  Communities: <Words words={attributes?.communities ?? []} />,
});
