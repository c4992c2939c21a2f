import { createClient } from "@connectrpc/connect";
import { Download, OctagonAlert } from "lucide-react";
import { AuditOutcome, AuditService, type Audit } from "../../gen/ixward/agent/v1/audit_pb";
import { Button, ErrorNotice, format, Row, Simulated, Time, useConnection, useTask } from "../../ui";
import { useAudits } from "../api";
import { findings, isAccusing, lastViolation } from "./verdicts";

/** The browser must have begun to save a file before its address is revoked. */
const SAVING_MS = 60_000;

export function ReportButton({ report, label }: { report: string; label: string }) {
  const audits = createClient(AuditService, useConnection().transport);
  const { busy, error, run } = useTask();
  const save = async () => {
    const parts = [];
    for await (const { part } of audits.exportReport({ report })) parts.push(new Uint8Array(part));
    const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: `${report}.report` }).click();
    setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
  };
  return (
    <>
      <Button small icon={Download} busy={busy} onClick={() => run(save)}>
        {label}
      </Button>
      <ErrorNotice error={error} />
    </>
  );
}

type Accusation = Pick<Audit, "prefix" | "summary"> & Partial<Pick<Audit, "kept" | "neighbour">>;

export function Violation({ audit }: { audit: Accusation }) {
  const { prefix, neighbour, summary } = audit;
  const verdict = lastViolation(audit);
  return (
    <section className="violation" aria-label={`Violation on ${prefix}`}>
      <OctagonAlert />
      <div className="grow stack">
        {/* Only the heading is announced, since the rest changes with every round. */}
        <div role="alert">
          <h2>The filter for {prefix} was caught cheating</h2>
        </div>
        <p>
          {neighbour ? "What you sent is not what the enclave received." : "What reached you is not what it passed."}{" "}
          {verdict && (
            <>
              {findings(verdict)} That was <Time at={verdict.endMs / 1000n} />.
            </>
          )}
        </p>
        <p>
          {format.plural(summary?.violated ?? 0, "round")} violated
          {summary?.last?.outcome === AuditOutcome.VERIFIED && ", though the latest verified"}.{" "}
          {!neighbour && "Your agent moves to another instance if there is one. "}
          Send the signed report to the exchange.
        </p>
        <Row>
          {verdict?.report && <ReportButton report={verdict.report} label="Download the signed report" />}
          {summary?.simulated && <Simulated />}
        </Row>
      </div>
    </section>
  );
}

/** Every running audit that has found a violation. */
export function Violations() {
  const audits = useAudits().data?.audits.filter(isAccusing) ?? [];
  return audits.map((audit) => <Violation key={`${audit.prefix} ${String(audit.neighbour)}`} audit={audit} />);
}
