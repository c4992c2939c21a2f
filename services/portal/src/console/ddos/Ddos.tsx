import { ChevronRight, FileCheck, Shield } from "lucide-react";
import { Link } from "react-router";
import type { Contract, ListContractsResponse } from "../../gen/ixward/agent/v1/contract_pb";
import { Card, Empty, format, LinkButton, Notice, Page, Paged, Row, sentence, Table } from "../../ui";
import { REFRESH, useContracts, useOffer } from "../api";
import { links } from "../links";
import { WhoSeesFilter } from "../privacy";
import { Service } from "../Service";
import { Choose } from "./Choose";
import { ContractBadges } from "./marks";
import { Violations } from "./Violation";

export function Ddos() {
  const { readOnly, filterAbsent } = useOffer();
  const answer = useContracts();
  return (
    <Page
      title="DDoS filter"
      actions={
        !filterAbsent && (
          <>
            <LinkButton icon={FileCheck} to="/ddos/audits">
              Audits
            </LinkButton>
            {!readOnly && Boolean(answer.data?.contracts.length) && (
              <LinkButton kind="primary" icon={Shield} to={links.protect()}>
                Stop an attack
              </LinkButton>
            )}
          </>
        )
      }
    >
      <Violations />
      <Service name="filter" of={answer}>
        {(list) => (
          <>
            <PlacementNotice list={list} />
            {list.contracts.length > 0 && <Contracts contracts={list.contracts} />}
            {!readOnly && list.contracts.length === 0 && <Choose title="Stop an attack" />}
            {readOnly && list.contracts.length === 0 && (
              <Card>
                <Empty title="No prefix is filtered">This console is read-only, so it cannot start a filter.</Empty>
              </Card>
            )}
            {list.refusedFlows.length > 0 && (
              <Card flush title="FlowSpec routes that are not carried out">
                <Table
                  param="flows"
                  label="Refused FlowSpec routes"
                  rows={list.refusedFlows}
                  empty=""
                  columns={[
                    { header: "Route", kind: "prose", cell: ({ name }) => name },
                    { header: "Why", kind: "prose", cell: ({ reason }) => sentence(reason) },
                  ]}
                />
              </Card>
            )}
          </>
        )}
      </Service>
      <WhoSeesFilter />
    </Page>
  );
}

export function NewFilter() {
  return (
    <Page title="Stop an attack" back={{ to: "/ddos", label: "DDoS filter" }}>
      <Service name="filter" of={useContracts(REFRESH.slow)}>
        {(list) => (
          <>
            <PlacementNotice list={list} />
            <Choose />
          </>
        )}
      </Service>
      <WhoSeesFilter />
    </Page>
  );
}

export function PlacementNotice({ list: { placementError } }: { list: ListContractsResponse }) {
  if (!placementError) return null;
  return (
    <Notice tone="warn" title="The exchange’s placement cannot be reached">
      What runs keeps running, but only a standby can start. {sentence(placementError)}
    </Notice>
  );
}

export function Contracts({ contracts }: { contracts: Contract[] }) {
  return (
    <Card flush title="Your filters">
      <Paged rows={contracts} param="filters">
        {(shown) => (
          <ul className="entries">
            {shown.map((contract) => (
              <li key={contract.prefix}>
                <Link to={links.contract(contract.prefix)}>
                  <div className="grow">
                    <Row>
                      <strong>{contract.prefix}</strong>
                      <ContractBadges contract={contract} />
                    </Row>
                    <span className="muted">
                      {sentence(contract.problem) ||
                        `Dropping ${format.bitRate(contract.dropped?.bytesPerSecond ?? 0)}, ` +
                          `passing ${format.bitRate(contract.passed?.bytesPerSecond ?? 0)}`}
                    </span>
                  </div>
                  <ChevronRight />
                </Link>
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}
