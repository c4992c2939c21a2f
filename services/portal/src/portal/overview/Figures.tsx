import { Enclave } from "../../gen/ixward/placement/v1/placement_pb";
import type { GetStatusResponse } from "../../gen/ixward/registry/v1/publication_pb";
import { format, Row, Simulated, Stat, Stats, Time, useCall } from "../../ui";
import { REFRESH, registry, useViewer } from "../viewer";
import type { Health } from "./useHealth";

const UNKNOWN = "–";

const known = (value: number | bigint | undefined) => (value === undefined ? UNKNOWN : format.count(value));

function Surelinks() {
  const latest = useCall(registry.listPathHealth, { pageSize: 1 }, REFRESH.list).data?.records;
  const end = latest?.[0]?.health?.end;
  return (
    <Stat
      label="Surelink history"
      value={end ? <Time at={end} /> : latest ? "None" : UNKNOWN}
      note={end ? "Last shared" : "Members choose to share it"}
      to="/surelinks"
    />
  );
}

/** A figure or two for each service. */
export function Figures({ status, health }: { status: GetStatusResponse; health: Health }) {
  const { atExchange } = useViewer();
  const { fleet, splitbox } = health;
  const sessions = health.sessions?.servers.some((server) => server.reporting) ? health.sessions : undefined;
  const instances = fleet?.status?.instances;
  return (
    <Stats>
      <Stat
        label="Members"
        value={format.count(status.members)}
        note={`${format.count(status.listedPorts)} of ${format.plural(status.ports, "port")} listed`}
        to="/members"
      />
      <Stat
        label="Sessions"
        value={known(sessions?.establishedPorts)}
        note={sessions && `of ${format.plural(sessions.totalPorts, "listed port")}`}
        to="/sessions"
      />
      <Stat
        label="Routes"
        value={known(sessions?.routes)}
        note={sessions && `${format.count(sessions.refused)} refused`}
        to="/refused"
      />
      {atExchange && (
        <Stat
          label="Filter instances"
          value={
            <Row>
              {known(instances?.length)}
              {instances?.some(({ enclave }) => enclave === Enclave.SIMULATED) && <Simulated />}
            </Row>
          }
          note={fleet && format.plural(fleet.contracts, "contract")}
          to="/fleet"
        />
      )}
      <Stat
        label={atExchange ? "SplitBox entries" : "SplitBox processors"}
        value={known(splitbox?.hosts.length)}
        note={splitbox?.hosts.length ? (splitbox.listed ? "Listed" : "Not all listed") : undefined}
        to="/splitbox"
      />
      <Surelinks />
    </Stats>
  );
}
