import { Server } from "lucide-react";
import type { FleetStatus, GetFleetStatusResponse } from "../../gen/ixward/registry/v1/fleet_pb";
import { Async, Card, Empty, format, Mono, Notice, Page, sentence, Stat, Stats, Time, useCall } from "../../ui";
import { Listed } from "../cells";
import { HostTable } from "../HostTable";
import { REFRESH, registry } from "../viewer";
import { Instances } from "./Instances";
import { Placement } from "./Placement";
import { WhoSeesFilters } from "./WhoSeesFilters";

function Live({ status, counts }: { status: FleetStatus; counts: GetFleetStatusResponse }) {
  const { instances, missing } = status;
  const sum = (figure: "rate" | "bandwidth" | "rules" | "maxRules") =>
    instances.reduce((sum, instance) => sum + instance[figure], 0);
  return (
    <>
      <Stats>
        <Stat
          label="Instances"
          value={format.count(instances.length)}
          note={missing > 0 ? `The load needs ${format.count(missing)} more` : "Enough for the load"}
          tone={missing > 0 ? "warn" : undefined}
        />
        <Stat label="Traffic" value={format.bitRate(sum("rate"))} note={`of ${format.bitRate(sum("bandwidth"))}`} />
        <Stat label="Rules" value={format.count(sum("rules"))} note={`of ${format.count(sum("maxRules"))}`} />
        <Stat
          label="Contracts"
          value={format.count(counts.contracts)}
          note={`${format.count(counts.violatedContracts)} with a violation`}
          tone={counts.violatedContracts > 0 ? "bad" : undefined}
          to="/contracts"
        />
      </Stats>
      <Instances instances={instances} />
      <Placement instances={instances} />
    </>
  );
}

const Silent = ({ since }: { since: bigint }) => (
  <Notice tone="bad" title="Placement is not reporting">
    It is down, or cannot reach this registry.{" "}
    {since > 0 && (
      <>
        Its last report was <Time at={since} />.
      </>
    )}
  </Notice>
);

export function Fleet() {
  const listing = useCall(registry.getFilterFleet, {}, REFRESH.live);
  const live = useCall(registry.getFleetStatus, {}, REFRESH.live);
  return (
    <Page title="Filter fleet" description="The enclaves that filter members’ traffic, and what is placed on each.">
      <Async of={listing}>
        {({ fleet, listed, problem }) =>
          fleet ? (
            <>
              {problem && (
                <Notice tone="warn" title="The directory cannot have the whole fleet">
                  {sentence(problem)}
                </Notice>
              )}
              <Async of={live}>
                {(answer) =>
                  answer.status ? <Live status={answer.status} counts={answer} /> : <Silent since={answer.reported} />
                }
              </Async>
              <Card
                flush
                title="Hosts"
                description={
                  <>
                    Where an instance may run. Placement is at <Mono>{fleet.placement?.endpoint}</Mono>.
                  </>
                }
                actions={<Listed listed={listed} />}
              >
                <HostTable label="Hosts" hosts={fleet.hosts} empty="The fleet has no hosts" />
              </Card>
            </>
          ) : (
            <Card>
              <Empty icon={Server} title="There is no filter fleet">
                A FilterFleet resource lists one, or <code>ixward fleet set</code>.
              </Empty>
            </Card>
          )
        }
      </Async>
      <WhoSeesFilters />
    </Page>
  );
}
