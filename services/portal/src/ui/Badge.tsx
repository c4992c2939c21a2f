import { FlaskConical } from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "good" | "warn" | "bad" | "info" | "neutral";

export function Badge({ tone = "neutral", title, children }: { tone?: Tone; title?: string; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

/** Goes beside every attestation that a simulator made. */
export function Simulated() {
  return (
    <span className="badge simulated" data-tone="warn" title="A simulated enclave protects nothing from its host.">
      <FlaskConical />
      Simulated
    </span>
  );
}
