import { Link } from "react-router";
import { View, type Route, type RouteSteering } from "../../gen/ixward/agent/v1/agent_pb";
import { Card, Empty, Facts, format, Mono, Notice, Page, sentence, Time, useParam } from "../../ui";
import { Network } from "../cells";
import { WhoSeesRoutes } from "../privacy";
import { exactly, useRoutes } from "./glass";
import { attributeFacts, RouteState } from "./marks";
import { Results } from "./Search";

export function ReceivedPrefix() {
  const [prefix] = useParam("prefix");
  const answer = useRoutes(exactly(prefix), View.ALL);
  return (
    <Page
      title={prefix || "Routes"}
      description="Every route that you have for this prefix, best first."
      back={{ to: "/routes", label: "Looking glass" }}
    >
      <Results of={answer}>
        {({ rows }) =>
          prefix && rows.length > 0 ? (
            rows.map((route, index) => <RouteCard key={index} route={route} />)
          ) : (
            <Card>
              <Empty title="You have no route for this prefix">
                It may have been withdrawn, or not be allowed to you.
              </Empty>
            </Card>
          )
        }
      </Results>
      <WhoSeesRoutes />
    </Page>
  );
}

function Steering({ of: { nextHop, ignored, splitbox, instances, expires } }: { of: RouteSteering }) {
  if (!nextHop) return `Ignored, so traffic goes direct. ${sentence(ignored?.explanation ?? "")}`;
  const through = splitbox ? "a SplitBox entry" : `the DDoS filter (${format.plural(instances, "instance")})`;
  return (
    <>
      Your traffic goes through {through} at <Mono>{nextHop}</Mono>. Unless renewed, that ends <Time at={expires} />.
    </>
  );
}

function RouteCard({ route }: { route: Route }) {
  const { neighbour, cause, best, filtered } = route;
  const [tone, why] = best
    ? (["good", "Why it was chosen"] as const)
    : filtered
      ? (["bad", "Why it is filtered"] as const)
      : (["neutral", "Why it was not chosen"] as const);
  return (
    <Card
      title={`From ${format.asn(neighbour?.asn ?? 0)} ${neighbour?.name ?? ""}`}
      actions={<RouteState route={route} />}
    >
      {cause && (
        <Notice tone={tone} title={why}>
          {sentence(cause.explanation)} <code className="muted">{cause.name}</code>
        </Notice>
      )}
      <Facts
        facts={{
          ...attributeFacts(route.attributes),
          "Local preference": route.localPreference,
          "Import policy": route.rule && <Link to="/policy">{route.rule}</Link>,
          Port: <Mono>{neighbour?.address}</Mono>,
          "Path ID": route.pathId > 0 && route.pathId,
          "Relayed by": route.relayed && <Network member={route.announcer} />,
          Steering: route.steering && <Steering of={route.steering} />,
          Stale: route.stale && "It has not been confirmed since a session with the servers was lost.",
        }}
      />
    </Card>
  );
}
