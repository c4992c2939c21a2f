import { Verdict } from "../../gen/ixward/surelink/v1/health_pb";
import { LinkState, type Link, type Path } from "../../gen/ixward/surelink/v1/link_pb";
import { Badge, type Tone } from "../../ui";

export const LINK_STATES: Record<LinkState, [string, Tone]> = {
  [LinkState.UNSPECIFIED]: ["Unknown", "neutral"],
  [LinkState.WAITING]: ["Waiting", "bad"],
  [LinkState.UP]: ["Up", "good"],
  [LinkState.DEGRADED]: ["Degraded", "warn"],
};

export const VERDICTS: Record<Verdict, { label: string; tone: Tone; event: string }> = {
  [Verdict.UNSPECIFIED]: { label: "Not measured", tone: "neutral", event: "It is not measured." },
  [Verdict.UNKNOWN]: { label: "Unknown", tone: "neutral", event: "There is too little evidence to judge it." },
  [Verdict.HEALTHY]: { label: "Healthy", tone: "good", event: "It keeps to its limits." },
  [Verdict.BAD]: { label: "Avoided", tone: "bad", event: "Its traffic moved to the other paths." },
  [Verdict.RECOVERING]: { label: "Recovering", tone: "info", event: "It passed its trial, and traffic is returning." },
  [Verdict.TOLERATED]: { label: "Tolerated", tone: "warn", event: "It stays in use, as no path is clearly better." },
};

export function LinkBadge({ link }: { link: Link }) {
  const [label, tone] = LINK_STATES[link.state];
  return <Badge tone={tone}>{label}</Badge>;
}

export function VerdictBadge({ verdict = Verdict.UNSPECIFIED }: { verdict?: Verdict }) {
  return <Badge tone={VERDICTS[verdict].tone}>{VERDICTS[verdict].label}</Badge>;
}

export const PathBadge = ({ path }: { path: Path }) =>
  path.established ? <VerdictBadge verdict={path.health?.verdict} /> : <Badge tone="bad">No keys</Badge>;
