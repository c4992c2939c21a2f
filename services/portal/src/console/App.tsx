import {
  BrickWall,
  Grid3x3,
  LayoutDashboard,
  ListFilter,
  LogOut,
  Megaphone,
  Search,
  Shield,
  Waypoints,
} from "lucide-react";
import { Route, Routes } from "react-router";
import type { GetStatusResponse } from "../gen/ixward/agent/v1/agent_pb";
import { ConsoleService } from "../gen/ixward/agent/v1/console_pb";
import { AppFrame, Badge, Button, format, Muted, NotFound, useAction, type NavGroup } from "../ui";
import { useAudits, useOffer } from "./api";
import { Audits } from "./ddos/Audits";
import { ContractPage } from "./ddos/ContractPage";
import { Ddos, NewFilter } from "./ddos/Ddos";
import { Review } from "./ddos/Review";
import { isAccusing } from "./ddos/verdicts";
import { Overview } from "./overview/Overview";
import { Announced } from "./routes/Announced";
import { AnnouncedPrefix } from "./routes/AnnouncedPrefix";
import { Matrix } from "./routes/Matrix";
import { Policy } from "./routes/Policy";
import { Received } from "./routes/Received";
import { ReceivedPrefix } from "./routes/ReceivedPrefix";
import { SplitboxRules } from "./splitbox/Rules";
import { Splitbox } from "./splitbox/Splitbox";
import { LinkPage } from "./surelinks/LinkPage";
import { Surelinks } from "./surelinks/Surelinks";

export const PRODUCT = "Member console";

const navigation = (violated: boolean): NavGroup[] => [
  { items: [{ to: "/", label: "Overview", icon: LayoutDashboard, end: true }] },
  {
    title: "Routing",
    items: [
      { to: "/routes", label: "Looking glass", icon: Search },
      { to: "/announced", label: "Your routes", icon: Megaphone },
      { to: "/matrix", label: "Who gets what", icon: Grid3x3 },
      { to: "/policy", label: "Import policy", icon: ListFilter },
    ],
  },
  {
    title: "Traffic",
    items: [
      { to: "/ddos", label: "DDoS filter", icon: Shield, badge: violated && <Badge tone="bad">Violated</Badge> },
      { to: "/splitbox", label: "SplitBox", icon: BrickWall },
      { to: "/surelinks", label: "Surelinks", icon: Waypoints },
    ],
  },
];

export function App({ status: { member }, onSignedOut }: { status: GetStatusResponse; onSignedOut: () => void }) {
  const { readOnly } = useOffer();
  const violated = useAudits().data?.audits.some(isAccusing) ?? false;
  const closeSession = useAction(ConsoleService.method.closeSession);
  // The browser forgets the token even if the agent cannot be told.
  const signOut = () => void closeSession({}).then(onSignedOut, onSignedOut);
  const asn = member ? format.asn(member.asn) : "ixward";
  const account = (
    <div className="account">
      <div className="grow">
        <div>{asn}</div>
        <Muted>{readOnly ? "Read-only" : member?.address}</Muted>
      </div>
      <Button small kind="quiet" icon={LogOut} aria-label="Sign out" title="Sign out" onClick={signOut} />
    </div>
  );
  return (
    <AppFrame product={PRODUCT} name={member?.name || asn} nav={navigation(violated)} account={account}>
      <Routes>
        <Route path="/" element={<Overview />} />
        <Route path="/routes" element={<Received />} />
        <Route path="/routes/prefix" element={<ReceivedPrefix />} />
        <Route path="/announced" element={<Announced />} />
        <Route path="/announced/prefix" element={<AnnouncedPrefix />} />
        <Route path="/matrix" element={<Matrix />} />
        <Route path="/policy" element={<Policy />} />
        <Route path="/ddos" element={<Ddos />} />
        <Route path="/ddos/new" element={<NewFilter />} />
        <Route path="/ddos/review" element={<Review />} />
        <Route path="/ddos/filter" element={<ContractPage />} />
        <Route path="/ddos/audits" element={<Audits />} />
        <Route path="/splitbox" element={<Splitbox />} />
        <Route path="/splitbox/rules" element={<SplitboxRules />} />
        <Route path="/surelinks" element={<Surelinks />} />
        <Route path="/surelinks/link" element={<LinkPage />} />
        <Route path="*" element={<NotFound />} />
      </Routes>
    </AppFrame>
  );
}
