import { OctagonPause, Play } from "lucide-react";
import { useParams } from "react-router";
import type { Contract, ContractRecord, Stop } from "../../gen/ixward/registry/v1/contract_pb";
import {
  Async,
  Card,
  Digest,
  Facts,
  format,
  FormButton,
  Grid,
  Mono,
  NotFound,
  Notice,
  Page,
  SelectField,
  sentence,
  Stat,
  Stats,
  Table,
  TextField,
  Time,
  toast,
  useAction,
  useCall,
} from "../../ui";
import { Lines, MemberLink } from "../cells";
import { REFRESH, registry, useViewer } from "../viewer";
import { ContractState } from "./ContractState";
import { WhoSeesFilters } from "./WhoSeesFilters";

const DURATIONS = [
  { value: "0", label: "Until it is resumed" },
  { value: "900", label: "15 minutes" },
  { value: "3600", label: "1 hour" },
  { value: "86400", label: "1 day" },
  { value: "604800", label: "7 days" },
];

function StopContract({ contract: { number, record } }: { contract: Contract }) {
  const stop = useAction(registry.stopContract);
  return (
    <FormButton
      label="Stop"
      icon={OctagonPause}
      title={`Stop filtering ${record?.prefix ?? ""}?`}
      submit="Stop contract"
      submitKind="danger"
      onSubmit={async ({ text }) => {
        await stop({ number, reason: text("reason"), durationSeconds: Number(text("duration")) });
        toast("Stopped the contract.");
      }}
    >
      <p>Traffic goes to the member unfiltered. The stop holds every contract of this AS that overlaps the prefix.</p>
      <TextField name="reason" label="Reason" hint="The member sees it." required />
      <SelectField name="duration" label="For" options={DURATIONS} />
    </FormButton>
  );
}

function ResumeContract({ stop }: { stop: Stop }) {
  const resume = useAction(registry.resumeContract);
  return (
    <FormButton
      label="Resume"
      kind="primary"
      icon={Play}
      title={`Lift the stop on ${stop.prefix}?`}
      submit="Resume contract"
      onSubmit={async () => {
        await resume({ number: stop.contract });
        toast(`Lifted the stop on ${stop.prefix}.`);
      }}
    >
      <p>Contracts that the member still wants start again, unless another stop holds them.</p>
    </FormButton>
  );
}

function Details({ record, stop }: { record: ContractRecord; stop?: Stop }) {
  return (
    <>
      {stop && (
        <Notice
          tone="warn"
          title={`The exchange has stopped ${stop.prefix}${stop.until ? ` until ${format.timestamp(stop.until)} UTC` : ""}`}
        >
          {stop.reason}
        </Notice>
      )}
      {record.problem && !stop && (
        <Notice tone="warn" title="It does not run as asked">
          {sentence(record.problem)}
        </Notice>
      )}
      <Stats>
        <Stat label="Rules" value={format.count(record.rules)} note={`${format.bitRate(record.reserve)} reserved`} />
        <Stat
          label="Audits verified"
          value={format.count(record.verified)}
          tone={record.verified ? "good" : undefined}
          note={record.simulated && "With a simulated enclave"}
        />
        <Stat
          label="Audits violated"
          value={format.count(record.violated)}
          tone={record.violated ? "bad" : undefined}
        />
        <Stat label="Audits unverified" value={format.count(record.unverified)} />
      </Stats>
      <Grid>
        <Card title="Contract">
          <Facts
            facts={{
              Member: <MemberLink asn={record.asn} />,
              Port: <Mono>{record.address}</Mono>,
              Instances: (
                <Mono>
                  <Lines lines={record.instances} />
                </Mono>
              ),
              "Started (UTC)": <Time at={record.started} exact />,
              [record.ended ? "Ended (UTC)" : "Expires (UTC)"]: <Time at={record.ended || record.expires} exact />,
              ID: <Digest value={format.hex(record.id)} label="the ID" />,
            }}
          />
        </Card>
        <Card
          flush
          title="Violations"
          description="On the member’s word, with lower bounds in packets. It keeps the signed reports."
        >
          <Table
            label="Violations"
            rows={record.violations.toReversed()}
            rowKey={(violation) => violation.number}
            pageSize={10}
            empty="No audit has found a violation"
            columns={[
              { header: "Time (UTC)", cell: ({ time }) => <Time at={time} exact /> },
              { header: "Lost", kind: "number", cell: ({ lost }) => format.count(lost) },
              { header: "Injected", kind: "number", cell: ({ injected }) => format.count(injected) },
              {
                header: "Instances",
                cell: ({ instances }) =>
                  instances.map(format.hex).map((id) => (
                    <div key={id}>
                      <Digest value={id} label="the instance’s ID" />
                    </div>
                  )),
              },
            ]}
          />
        </Card>
      </Grid>
    </>
  );
}

function OneContract({ number }: { number: bigint }) {
  const { isOperatorAdmin } = useViewer();
  const answer = useCall(registry.getContract, { number }, REFRESH.live);
  const contract = answer.data?.contract;
  return (
    <Page
      title={contract?.record?.prefix ?? "Contract"}
      description={`Contract ${String(number)}`}
      back={{ to: "/contracts", label: "Contracts" }}
      badges={contract && <ContractState contract={contract} />}
      actions={
        isOperatorAdmin &&
        contract &&
        (contract.stop ? <ResumeContract stop={contract.stop} /> : <StopContract contract={contract} />)
      }
    >
      <Async of={answer}>
        {({ contract }) => contract?.record && <Details record={contract.record} stop={contract.stop} />}
      </Async>
      <WhoSeesFilters />
    </Page>
  );
}

export function ContractPage() {
  const { number = "" } = useParams();
  return /^\d{1,18}$/.test(number) ? <OneContract key={number} number={BigInt(number)} /> : <NotFound />;
}
