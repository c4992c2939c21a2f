import { ChevronLeft } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { Link, NavigationType, NavLink, useNavigationType } from "react-router";
import { Empty } from "./states";

interface Props {
  title: string;
  description?: ReactNode;
  /** Beside the title. */
  badges?: ReactNode;
  actions?: ReactNode;
  back?: { to: string; label: string };
  children?: ReactNode;
}

export function Page({ title, description, badges, actions, back, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  const followedLink = useRef(useNavigationType() !== NavigationType.Pop);
  useEffect(() => {
    document.title = `${title} · ixward`;
  }, [title]);
  // A browser does this for a real page load, and screen readers depend on it.
  useEffect(() => {
    if (!followedLink.current) return;
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <div className="page stack">
      <div className="page-head">
        <div className="grow">
          {back && (
            <Link className="back" to={back.to}>
              <ChevronLeft />
              {back.label}
            </Link>
          )}
          <div className="row">
            <h1 ref={heading} tabIndex={-1}>
              {title}
            </h1>
            {badges}
          </div>
          {description && <p className="muted">{description}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

/** Each tab is an address of its own. */
export function Tabs({ label, tabs }: { label: string; tabs: { to: string; label: string }[] }) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <NavLink key={tab.to} to={tab.to} end>
          {tab.label}
        </NavLink>
      ))}
    </nav>
  );
}

export function NotFound() {
  return (
    <Page title="No such page">
      <div className="card">
        <Empty title="There is nothing at this address">
          <Link to="/">Go to the first page</Link>
        </Empty>
      </div>
    </Page>
  );
}
