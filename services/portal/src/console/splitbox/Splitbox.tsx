import { CircleStop, Pencil } from "lucide-react";
import { ClientService, State, type GetStatusResponse } from "../../gen/ixward/splitbox/v1/client_pb";
import {
  Badge,
  Card,
  Facts,
  format,
  FormButton,
  Grid,
  LinkButton,
  Notice,
  Page,
  Rows,
  sentence,
  Stat,
  Stats,
  toast,
  useAction,
} from "../../ui";
import { useOffer, useSplitbox } from "../api";
import { Words } from "../cells";
import { WhoSeesSplitbox } from "../privacy";
import { Service } from "../Service";
import { Hits, Masks } from "./Applied";
import { DROPS, STATES } from "./states";

export function Splitbox() {
  const answer = useSplitbox();
  const state = answer.data && STATES[answer.data.state];
  return (
    <Page
      title="SplitBox"
      description="Your firewall, run by machines that do not learn its rules."
      badges={state && <Badge tone={state.tone}>{state.label}</Badge>}
      actions={answer.data && <Actions state={answer.data.state} />}
    >
      <Service name="splitbox" of={answer}>
        {(status) => <Status status={status} />}
      </Service>
      <WhoSeesSplitbox />
    </Page>
  );
}

function Actions({ state }: { state: State }) {
  const stop = useAction(ClientService.method.stop);
  if (useOffer().readOnly) return <LinkButton to="/splitbox/rules">See the rules</LinkButton>;
  return (
    <>
      {state !== State.IDLE && state !== State.STOPPED && (
        <FormButton
          label="Stop"
          icon={CircleStop}
          title="Stop SplitBox?"
          submit="Stop SplitBox"
          submitKind="danger"
          onSubmit={async () => {
            await stop({});
            toast("SplitBox is stopped.");
          }}
        >
          <p>
            Traffic returns to the direct path. Your client goes on with the rules by itself, until you apply again.
          </p>
        </FormButton>
      )}
      <LinkButton kind="primary" icon={Pencil} to="/splitbox/rules">
        {state === State.IDLE ? "Write rules" : "Edit the rules"}
      </LinkButton>
    </>
  );
}

function Status({ status }: { status: GetStatusResponse }) {
  const { state, problem, rules, packets } = status;
  const { tone, meaning } = STATES[state];
  const drops = Object.entries(status.drops)
    .filter(([, packets]) => packets > 0)
    .sort(([, a], [, b]) => Number(b - a));
  const since = "Packets since the client started";
  return (
    <>
      {(state !== State.SERVING || problem) && (
        <Notice tone={tone === "good" ? "warn" : tone} title={meaning}>
          {problem && sentence(problem)}
        </Notice>
      )}
      <Stats>
        <Stat label="Passed" value={format.count(packets.passed ?? 0)} note={since} />
        <Stat label="Dropped" value={format.count(drops.reduce((sum, [, count]) => sum + count, 0n))} note={since} />
        <Stat label="Connections" value={format.count(status.connections)} note="That the client knows" />
        {rules && (
          <Stat
            label="Cost"
            value={format.plural(rules.ipv4Masks.length, "mask")}
            note={`And ${format.plural(rules.rows, "row")} at each processor`}
          />
        )}
      </Stats>
      {rules && <Hits rules={rules} />}
      <Grid>
        <Card title="Parties">
          <Facts
            facts={{
              Prefixes: <Words words={status.prefixes} most={16} />,
              "Entry, at the exchange": <Words words={status.entry ? [status.entry] : []} />,
              "Processors, at the partner": <Words words={status.processors} />,
            }}
          />
        </Card>
        <Card flush title="Drops by cause">
          <Rows
            label="Drops by cause"
            rows={drops}
            empty="Nothing was dropped"
            columns={[
              { header: "Cause", cell: ([cause]) => <span title={cause}>{DROPS[cause] ?? cause}</span> },
              { header: "Packets", kind: "number", cell: ([, packets]) => format.count(packets) },
            ]}
          />
        </Card>
      </Grid>
      {rules && <Masks rules={rules} />}
    </>
  );
}
