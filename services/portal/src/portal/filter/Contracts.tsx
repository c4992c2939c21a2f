import { ShieldCheck } from "lucide-react";
import { Link } from "react-router";
import type { Contract } from "../../gen/ixward/registry/v1/contract_pb";
import {
  Card,
  Empty,
  format,
  Page,
  PagedTable,
  Row,
  SearchBox,
  Segments,
  Time,
  useCall,
  usePage,
  useParam,
} from "../../ui";
import { memberColumn } from "../cells";
import { REFRESH, registry } from "../viewer";
import { AuditOutcomes, ContractState } from "./ContractState";
import { WhoSeesFilters } from "./WhoSeesFilters";

const VIEWS = [
  { value: "", label: "Current" },
  { value: "all", label: "With ended" },
];

export function ContractList({ asn }: { asn?: number }) {
  const [show] = useParam("show");
  const [search] = useParam("q");
  const contracts = useCall(registry.listContracts, { ...usePage(), asn, search, ended: show === "all" }, REFRESH.list);
  return (
    <>
      <Card
        flush
        actions={
          <>
            <SearchBox label="Search contracts" placeholder="AS number, prefix or port" />
            <Segments label="Show" param="show" options={VIEWS} />
          </>
        }
      >
        <PagedTable
          label="Contracts"
          of={contracts}
          rows={(response) => response.contracts}
          rowKey={(contract) => contract.number}
          empty={
            search ? (
              "No contract matches"
            ) : (
              <Empty
                icon={ShieldCheck}
                title={show === "all" ? "There have been no contracts" : "No prefix is being protected"}
              >
                A member starts a filter from its own console.
              </Empty>
            )
          }
          columns={[
            {
              header: "Prefix",
              kind: "mono",
              cell: ({ number, record }) => <Link to={`/contracts/${String(number)}`}>{record?.prefix}</Link>,
            },
            memberColumn(asn, ({ record }: Contract) => record?.asn ?? 0),
            {
              header: "State",
              cell: (contract) => (
                <Row>
                  <ContractState contract={contract} />
                </Row>
              ),
            },
            {
              header: "Rules",
              kind: "number",
              secondary: true,
              cell: ({ record }) => format.count(record?.rules ?? 0),
            },
            {
              header: "Reserve",
              kind: "number",
              secondary: true,
              cell: ({ record }) => format.bitRate(record?.reserve ?? 0),
            },
            { header: "Audits", cell: ({ record }) => <AuditOutcomes record={record} /> },
            { header: "Started", secondary: true, cell: ({ record }) => <Time at={record?.started ?? 0} /> },
            {
              header: "Ends",
              secondary: true,
              cell: ({ record }) => record && <Time at={record.ended || record.expires} />,
            },
          ]}
        />
      </Card>
      <WhoSeesFilters />
    </>
  );
}

export const Contracts = () => (
  <Page title="Contracts" description="A contract is one protected prefix of one port.">
    <ContractList />
  </Page>
);
