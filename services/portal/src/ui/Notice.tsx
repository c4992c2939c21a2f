import { CircleAlert, CircleCheck, Eye, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./Badge";

const ICONS = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert, info: Info, neutral: Info };

interface Props {
  tone?: Tone;
  title?: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone = "info", title, action, children }: Props) {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div className="grow">
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {action}
    </div>
  );
}

/** Says in a few words what each party learns from a service. */
export function WhoSees({ parties }: { parties: Record<string, string> }) {
  return (
    <div className="who-sees" role="note" aria-label="Who can see what">
      <strong>
        <Eye />
        Who can see what
      </strong>
      <dl>
        {Object.entries(parties).map(([party, sees]) => (
          <div key={party}>
            <dt>{party}</dt>
            <dd>{sees}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
