import { Menu, X, type LucideIcon } from "lucide-react";
import { Component, useEffect, useState, type ReactNode } from "react";
import { NavLink, useLocation } from "react-router";
import { ErrorState } from "./states";
import { ThemeSwitch } from "./ThemeSwitch";

export interface NavGroup {
  title?: string;
  items: { to: string; label: string; icon: LucideIcon; end?: boolean; badge?: ReactNode }[];
}

interface Identity {
  /** Which of the two applications this is. */
  product: string;
  /** Whose it is. */
  name: string;
}

function Brand({ product, name }: Identity) {
  return (
    <div className="brand">
      <img src="/favicon.svg" alt="" width={28} height={28} />
      <div>
        <strong title={name}>{name}</strong>
        <span>{product}</span>
      </div>
    </div>
  );
}

/** Keeps the navigation working when a page fails to draw. */
class Boundary extends Component<{ path: string; children: ReactNode }, { path?: string; error?: unknown }> {
  override state: { path?: string; error?: unknown } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error });

  static getDerivedStateFromProps = ({ path }: { path: string }, state: { path?: string }) =>
    path === state.path ? null : { path, error: undefined };

  override render() {
    const { error } = this.state;
    return error ? <ErrorState error={error} retry={() => location.reload()} /> : this.props.children;
  }
}

function focusSearch(event: KeyboardEvent) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof Element && event.target.closest("input, textarea, select, dialog")) return;
  const search = document.querySelector<HTMLElement>("main input[type=search]");
  if (!search) return;
  event.preventDefault();
  search.focus();
}

export function AppFrame(props: Identity & { nav: NavGroup[]; account?: ReactNode; children: ReactNode }) {
  const [menuOpen, setMenuOpen] = useState(false);
  const { pathname } = useLocation();
  useEffect(() => {
    document.addEventListener("keydown", focusSearch);
    return () => document.removeEventListener("keydown", focusSearch);
  }, []);
  return (
    <div className="frame">
      <header
        className="sidebar"
        data-open={menuOpen}
        onKeyDown={(event) => event.key === "Escape" && setMenuOpen(false)}
      >
        <a
          className="skip"
          href="#content"
          onClick={(event) => {
            event.preventDefault();
            document.getElementById("content")?.focus();
          }}
        >
          Skip to the content
        </a>
        <div className="sidebar-top">
          <Brand product={props.product} name={props.name} />
          <button
            type="button"
            className="button quiet menu"
            aria-label="Menu"
            aria-expanded={menuOpen}
            onClick={() => setMenuOpen(!menuOpen)}
          >
            {menuOpen ? <X /> : <Menu />}
          </button>
        </div>
        <nav aria-label="Main">
          {props.nav.map(({ title, items }, index) => (
            <div key={index} className="nav-group">
              {title && <p>{title}</p>}
              {items.map(({ to, label, icon: Icon, end, badge }) => (
                <NavLink key={to} to={to} end={end} onClick={() => setMenuOpen(false)}>
                  <Icon />
                  <span className="grow">{label}</span>
                  {badge}
                </NavLink>
              ))}
            </div>
          ))}
        </nav>
        <div className="sidebar-foot">
          {props.account}
          <ThemeSwitch />
        </div>
      </header>
      <main id="content" tabIndex={-1}>
        <Boundary path={pathname}>{props.children}</Boundary>
      </main>
    </div>
  );
}

/** A page without navigation, for someone who is not signed in. */
export function Gate({ product, name, title, children }: Identity & { title: string; children?: ReactNode }) {
  useEffect(() => {
    document.title = `${title} · ${name}`;
  }, [title, name]);
  return (
    <main className="gate">
      <div className="card stack">
        <Brand product={product} name={name} />
        <h1>{title}</h1>
        {children}
      </div>
      <ThemeSwitch />
    </main>
  );
}
