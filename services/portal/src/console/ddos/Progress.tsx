import { Circle, CircleAlert, CircleCheck, CircleMinus, LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";
import { AuditOutcome } from "../../gen/ixward/agent/v1/audit_pb";
import { ContractState, type Contract } from "../../gen/ixward/agent/v1/contract_pb";
import { format, sentence, Simulated } from "../../ui";
import { isSimulated } from "./marks";
import { findings, isViolated } from "./verdicts";

const MARKS = {
  done: { tone: "good", icon: <CircleCheck /> },
  working: { tone: "info", icon: <LoaderCircle className="spin" /> },
  waiting: { tone: "neutral", icon: <Circle /> },
  absent: { tone: "warn", icon: <CircleMinus /> },
  failed: { tone: "bad", icon: <CircleAlert /> },
};

interface Stage {
  mark: keyof typeof MARKS;
  title: string;
  detail?: ReactNode;
  simulated?: boolean;
}

function attestation(contract: Contract, pending: Stage["mark"]): Stage {
  const serving = contract.instances.filter(({ weight }) => weight > 0);
  const instances = serving.length > 0 ? serving : contract.instances;
  if (instances.length === 0) return { mark: pending, title: "No filter instance yet" };
  if (!instances.every(({ attestation }) => attestation)) return { mark: pending, title: "Not attested yet" };
  const simulated = isSimulated(contract);
  const error = instances.find(({ error }) => error)?.error;
  if (error)
    return { mark: "absent", title: "Attested earlier, but now in trouble", detail: sentence(error), simulated };
  return {
    mark: "done",
    title: "Attested",
    simulated,
    detail: simulated
      ? "The enclave is simulated, so its host could read or change your rules."
      : `${format.plural(instances.length, "enclave")} proved to run code that you trust.`,
  };
}

function steering({ state, announced, nextHop, instances }: Contract, pending: Stage["mark"]): Stage {
  if (state !== ContractState.FILTERING) {
    return { mark: instances.length > 0 ? pending : "waiting", title: "Traffic takes the direct path" };
  }
  const byHand = nextHop && `On bilateral and classic sessions, set the next hop ${nextHop}.`;
  if (!announced) return { mark: "absent", title: "Your agent does not announce this prefix", detail: byHand };
  return { mark: "done", title: "Traffic is steered to it", detail: byHand };
}

function audit({ audit, state }: Contract): Stage {
  if (!audit) return { mark: "absent", title: "Not audited", detail: "Your agent has no tap on its port." };
  const { last } = audit;
  const rounds = audit.verified + audit.violated + audit.unverified;
  if (isViolated(audit)) {
    const detail = `In ${format.count(audit.violated)} of ${format.plural(rounds, "round")}.`;
    return { mark: "failed", title: "The audit is violated", detail };
  }
  if (last?.outcome === AuditOutcome.VERIFIED) {
    return { mark: "done", title: "Verified by your audit", detail: findings(last), simulated: audit.simulated };
  }
  const detail = last && sentence(last.cause);
  // The first round has nothing to compare with, so it is always unverified.
  if (last && rounds > 1) return { mark: "absent", title: "The last audit round is unverified", detail };
  return { mark: state === ContractState.FILTERING ? "working" : "waiting", title: "No audit verdict yet" };
}

/** From an enclave to a verdict, as far as it has come. */
export function Progress({ contract }: { contract: Contract }) {
  const pending = contract.state === ContractState.STARTING ? "working" : "waiting";
  const stages = [attestation(contract, pending), steering(contract, pending), audit(contract)];
  return (
    <ol className="progress" aria-label="Progress">
      {stages.map(({ mark, title, detail, simulated }, index) => (
        <li key={index} data-tone={MARKS[mark].tone}>
          {MARKS[mark].icon}
          <div className="grow">
            <div className="row">
              <strong aria-live="polite">{title}</strong>
              {simulated && <Simulated />}
            </div>
            <span className="muted">{detail}</span>
          </div>
        </li>
      ))}
    </ol>
  );
}
