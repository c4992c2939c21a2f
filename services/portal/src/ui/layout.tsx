import { Check } from "lucide-react";
import type { ReactNode } from "react";

interface Children {
  children?: ReactNode;
}

export const Stack = ({ children }: Children) => <div className="stack">{children}</div>;

export const Row = ({ children }: Children) => <div className="row">{children}</div>;

/** Equal columns of at least `min` rem, which become one on a phone. */
export function Grid({ min = 26, children }: Children & { min?: number }) {
  return (
    <div className="grid" style={{ gridTemplateColumns: `repeat(auto-fit, minmax(min(${min}rem, 100%), 1fr))` }}>
      {children}
    </div>
  );
}

interface CardProps extends Children {
  title?: string;
  description?: ReactNode;
  /** Buttons, or a table's search box and filters. */
  actions?: ReactNode;
  /** Without padding, for a table. */
  flush?: boolean;
}

export function Card({ title, description, actions, flush, children }: CardProps) {
  return (
    <section className="card">
      {(title ?? actions) && (
        <div className="card-head">
          {title && (
            <div className="grow">
              <h2>{title}</h2>
              {description && <p className="muted">{description}</p>}
            </div>
          )}
          {actions && <div className="row">{actions}</div>}
        </div>
      )}
      <div className={flush ? "card-flush" : "card-body stack"}>{children}</div>
    </section>
  );
}

/** Progress through a task. `current` counts from 0. */
export function Steps({ steps, current }: { steps: string[]; current: number }) {
  return (
    <ol className="steps">
      {steps.map((step, index) => (
        <li key={step} aria-current={index === current ? "step" : undefined} data-done={index < current}>
          <span aria-hidden>{index < current ? <Check /> : index + 1}</span>
          {step}
        </li>
      ))}
    </ol>
  );
}
