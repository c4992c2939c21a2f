import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Tone } from "./Badge";

export const Stats = ({ children }: { children: ReactNode }) => <div className="stats">{children}</div>;

interface StatProps {
  label: string;
  value: ReactNode;
  note?: ReactNode;
  tone?: Tone;
  to?: string;
}

export function Stat({ label, value, note, tone, to }: StatProps) {
  const content = (
    <>
      <span className="stat-label">{label}</span>
      <span className="stat-value" data-tone={tone}>
        {value}
      </span>
      {note && <span className="stat-note">{note}</span>}
    </>
  );
  return to ? (
    <Link className="card stat" to={to}>
      {content}
    </Link>
  ) : (
    <div className="card stat">{content}</div>
  );
}

/** Names and values. One whose value is undefined, false or "" is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value !== undefined && value !== false && value !== "")
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** How full something is. The children give the figures. */
export function Meter({ fraction, tone, children }: { fraction: number; tone?: Tone; children: ReactNode }) {
  const filled = Math.max(0, Math.min(1, fraction || 0));
  return (
    <span className="meter" data-tone={tone ?? (filled > 0.9 ? "bad" : filled > 0.75 ? "warn" : "info")}>
      <span>{children}</span>
      <span className="meter-track" aria-hidden>
        <span style={{ width: `${filled * 100}%` }} />
      </span>
    </span>
  );
}
