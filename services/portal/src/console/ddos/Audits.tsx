import { FileCheck } from "lucide-react";
import type { Audit } from "../../gen/ixward/agent/v1/audit_pb";
import { Badge, Card, Empty, format, Notice, Page, Paged, sentence, Simulated, Table, Time } from "../../ui";
import { useAudits } from "../api";
import { Network } from "../cells";
import { WhoSeesFilter } from "../privacy";
import { Service } from "../Service";
import { OutcomeBadge } from "./marks";
import { findings, violatedFirst } from "./verdicts";
import { ReportButton, Violations } from "./Violation";

export function Audits() {
  return (
    <Page
      title="Audits"
      description="Your agent compares what the filter counted with what crossed your port, and signs each verdict."
      back={{ to: "/ddos", label: "DDoS filter" }}
    >
      <Violations />
      <Service name="filter" of={useAudits()}>
        {({ audits, interface: tapped, storageError }) => (
          <>
            {storageError && (
              <Notice tone="warn" title="The last report could not be kept">
                {sentence(storageError)}
              </Notice>
            )}
            <Paged rows={violatedFirst(audits)} pageSize={20} param="audits">
              {(shown) =>
                shown.map((audit) => <Reports key={`${audit.prefix} ${String(audit.neighbour)}`} audit={audit} />)
              }
            </Paged>
            {audits.length === 0 && (
              <Card>
                <Empty icon={FileCheck} title="There are no audits">
                  {tapped
                    ? "One begins with each filter of yours, and each that you send traffic to."
                    : "Your agent has no tap on its port. Name one as filter.audit.interface."}
                </Empty>
              </Card>
            )}
          </>
        )}
      </Service>
      <WhoSeesFilter />
    </Page>
  );
}

function Reports({ audit: { prefix, neighbour, victim, running, summary, kept } }: { audit: Audit }) {
  const rounds = (["verified", "violated", "unverified"] as const).map(
    (outcome) => `${format.count(summary?.[outcome] ?? 0)} ${outcome}`,
  );
  return (
    <Card
      flush
      title={prefix}
      description={
        <>
          {neighbour ? (
            <>
              What you send to <Network member={victim} />
            </>
          ) : (
            "Your prefix"
          )}
          . Rounds: {rounds.join(", ")}.
        </>
      }
      actions={
        <>
          {running ? <Badge tone="info">Running</Badge> : <Badge>Ended</Badge>}
          {summary?.simulated && <Simulated />}
        </>
      }
    >
      <Table
        label={`Reports on ${prefix}`}
        rows={kept.toReversed()}
        rowKey={({ report }) => report}
        pageSize={5}
        param={prefix}
        empty="No report is kept"
        columns={[
          { header: "When", cell: ({ endMs }) => <Time at={endMs / 1000n} /> },
          { header: "Verdict", cell: ({ outcome }) => <OutcomeBadge outcome={outcome} /> },
          { header: "Findings", kind: "prose", secondary: true, cell: (verdict) => sentence(findings(verdict)) },
          { header: "Report", kind: "actions", cell: ({ report }) => <ReportButton report={report} label="Report" /> },
        ]}
      />
    </Card>
  );
}
