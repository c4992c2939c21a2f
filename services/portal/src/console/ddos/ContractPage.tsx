import { CircleStop, Pencil, Plus, Shield } from "lucide-react";
import { ContractService, ContractState, type Contract } from "../../gen/ixward/agent/v1/contract_pb";
import {
  Card,
  Empty,
  FormButton,
  Grid,
  LinkButton,
  Notice,
  Page,
  sentence,
  Stack,
  Steps,
  Time,
  toast,
  useAction,
  useParam,
} from "../../ui";
import { REFRESH, useAudits, useContracts, useOffer } from "../api";
import { links } from "../links";
import { WhoSeesFilter } from "../privacy";
import { Service } from "../Service";
import { STEPS } from "./choices";
import { DirectSenders, Instances, RuleTable } from "./ContractTables";
import { Contracts, PlacementNotice } from "./Ddos";
import { ContractBadges, STATES } from "./marks";
import { Progress } from "./Progress";
import { Rates, TrafficChart } from "./Traffic";
import { isViolated } from "./verdicts";
import { Violation } from "./Violation";

/** The third step, and where a filter is watched. */
export function ContractPage() {
  const [prefix] = useParam("prefix");
  const answer = useContracts();
  const contract = answer.data?.contracts.find((contract) => contract.prefix === prefix);
  const audit = useAudits(REFRESH.live).data?.audits.find((audit) => audit.prefix === prefix && !audit.neighbour);
  return (
    <Page
      title={prefix || "Filter"}
      back={{ to: "/ddos", label: "DDoS filter" }}
      badges={contract && <ContractBadges contract={contract} />}
    >
      {isViolated(contract?.audit) && <Violation audit={{ prefix, summary: contract?.audit, kept: audit?.kept }} />}
      <Service name="filter" of={answer}>
        {(list) => (
          <>
            <PlacementNotice list={list} />
            {contract ? (
              <Running key={prefix} contract={contract} />
            ) : (
              <>
                <Card>
                  <Empty icon={Shield} title="No filter has this prefix">
                    <Stack>
                      {list.contracts.length > 0
                        ? "It has ended, or is part of a wider one."
                        : "Its traffic takes the direct path."}
                      <LinkButton to={links.protect(prefix)}>Stop an attack on it</LinkButton>
                    </Stack>
                  </Empty>
                </Card>
                {list.contracts.length > 0 && <Contracts contracts={list.contracts} />}
              </>
            )}
          </>
        )}
      </Service>
      <WhoSeesFilter />
    </Page>
  );
}

function Running({ contract }: { contract: Contract }) {
  const { state, problem, expires } = contract;
  const { label, tone, meaning } = STATES[state];
  return (
    <>
      {(problem || tone === "bad") && (
        <Notice tone={tone === "bad" ? "bad" : "warn"} title={tone === "bad" ? label : undefined}>
          {sentence(problem)}
        </Notice>
      )}
      <Rates contract={contract} />
      <Grid>
        <Card>
          {state === ContractState.STARTING && <Steps steps={STEPS} current={2} />}
          {state !== ContractState.ENDING && <Progress contract={contract} />}
          <p>
            {state !== ContractState.FILTERING && meaning}{" "}
            {expires > 0 && (
              <>
                The rules end <Time at={expires} />.
              </>
            )}{" "}
            {contract.flowspecRules > 0 && "Rules from FlowSpec end only with their routes."}
          </p>
          <Controls contract={contract} />
        </Card>
        <TrafficChart contract={contract} />
      </Grid>
      <DirectSenders senders={contract.audit?.direct ?? []} />
      <RuleTable contract={contract} />
      <Instances contract={contract} />
    </>
  );
}

function Controls({ contract: { prefix, appliedRules, state } }: { contract: Contract }) {
  const stop = useAction(ContractService.method.stopContracts);
  if (useOffer().readOnly) return null;
  const applied = appliedRules > 0 && state !== ContractState.ENDING;
  return (
    <div className="row controls">
      {/* With no target, so that rules meant for one host do not reach the whole prefix unasked. */}
      <LinkButton icon={Plus} to={links.protect()}>
        Add an attack
      </LinkButton>
      {applied && (
        <>
          <LinkButton icon={Pencil} to={links.changeRules(prefix)}>
            Renew or edit
          </LinkButton>
          <FormButton
            label="Stop filtering"
            icon={CircleStop}
            title={`Stop filtering ${prefix}?`}
            submit="Stop filtering"
            submitKind="danger"
            onSubmit={async () => {
              await stop({ prefixes: [prefix] });
              toast(`The rules for ${prefix} are withdrawn.`);
            }}
          >
            <p>Its traffic returns to the direct path. An attack that is still going on will reach your port again.</p>
          </FormButton>
        </>
      )}
    </div>
  );
}
