import {
  Ban,
  BrickWall,
  Building2,
  Cable,
  Gauge,
  LayoutDashboard,
  LogOut,
  Scale,
  ScrollText,
  Server,
  ShieldCheck,
  Users as UsersIcon,
  Waypoints,
  type LucideIcon,
} from "lucide-react";
import type { ComponentType } from "react";
import { Navigate, Route, Routes } from "react-router";
import { AppFrame, Button, Muted, NotFound } from "../ui";
import { Audit } from "./Audit";
import { ContractPage } from "./filter/ContractPage";
import { Contracts } from "./filter/Contracts";
import { Fleet } from "./filter/Fleet";
import { Quotas } from "./filter/Quotas";
import { Disputes } from "./members/Disputes";
import { Import } from "./members/Import";
import { MemberPage } from "./members/MemberPage";
import { Members } from "./members/Members";
import { Overview } from "./overview/Overview";
import { Refused } from "./routing/Refused";
import { Sessions } from "./routing/Sessions";
import { Splitbox } from "./Splitbox";
import { Surelinks } from "./surelinks/History";
import { Users } from "./Users";
import { productName, roleName, useViewer, type Viewer } from "./viewer";

interface Destination {
  to: string;
  page: ComponentType;
  shown?: boolean;
  /** Its group, label and icon in the navigation. */
  nav?: [string, string, LucideIcon];
}

function destinations({ isStaff, isOperatorAdmin, atExchange }: Viewer) {
  const all: Destination[] = [
    { to: "/", page: Overview, nav: ["", "Overview", LayoutDashboard], shown: isStaff },
    { to: "/members", page: Members, nav: ["", isStaff ? "Members" : "Your networks", Building2] },
    { to: "/members/:asn/*", page: MemberPage },
    { to: "/import", page: Import, shown: isOperatorAdmin },
    { to: "/disputes", page: Disputes, nav: ["", "Disputes", Scale] },
    { to: "/sessions", page: Sessions, nav: ["Route server", "Sessions", Cable] },
    { to: "/refused", page: Refused, nav: ["Route server", "Refused prefixes", Ban] },
    { to: "/fleet", page: Fleet, nav: ["DDoS filter", "Filter fleet", Server], shown: atExchange && isStaff },
    { to: "/contracts", page: Contracts, nav: ["DDoS filter", "Contracts", ShieldCheck], shown: atExchange },
    { to: "/contracts/:number", page: ContractPage, shown: atExchange },
    { to: "/quotas", page: Quotas, nav: ["DDoS filter", "Quotas", Gauge], shown: atExchange },
    { to: "/splitbox", page: Splitbox, nav: ["Other services", "SplitBox", BrickWall], shown: isStaff },
    { to: "/surelinks", page: Surelinks, nav: ["Other services", "Surelinks", Waypoints] },
    { to: "/users", page: Users, nav: ["Access", "Users", UsersIcon] },
    { to: "/audit", page: Audit, nav: ["Access", "Audit log", ScrollText] },
  ];
  return all.filter(({ shown = true }) => shown);
}

export function App({ signOut }: { signOut: () => void }) {
  const viewer = useViewer();
  const { config, user, isStaff } = viewer;
  const pages = destinations(viewer);
  const links = pages.flatMap(({ to, nav }) => (nav ? { to, group: nav[0], label: nav[1], icon: nav[2] } : []));
  const nav = Array.from(
    Map.groupBy(links, ({ group }) => group),
    ([title, items]) => ({ title, items }),
  );
  const account = (
    <div className="account">
      <div className="grow">
        <div title={user.email}>{user.email}</div>
        <Muted>{roleName(user.role)}</Muted>
      </div>
      <Button small kind="quiet" icon={LogOut} aria-label="Sign out" title="Sign out" onClick={signOut} />
    </div>
  );
  return (
    <AppFrame product={productName(config)} name={config.name} nav={nav} account={account}>
      <Routes>
        {pages.map(({ to, page: Page }) => (
          <Route key={to} path={to} element={<Page />} />
        ))}
        {!isStaff && (
          <Route
            path="/"
            element={<Navigate replace to={user.asns.length === 1 ? `/members/${user.asns.join()}` : "/members"} />}
          />
        )}
        <Route path="*" element={<NotFound />} />
      </Routes>
    </AppFrame>
  );
}
