import { Route, Routes, useParams } from "react-router";
import type { Member } from "../../gen/ixward/registry/v1/member_pb";
import { Async, Badge, Card, Empty, format, NotFound, Page, parse, Tabs, useCall } from "../../ui";
import { AuditList } from "../Audit";
import { ContractList } from "../filter/Contracts";
import { RefusedList } from "../routing/Refused";
import { MemberSessions } from "../routing/Sessions";
import { History } from "../surelinks/History";
import { UserList } from "../Users";
import { REFRESH, registry, useViewer } from "../viewer";
import { EditMember, RemoveMember } from "./MemberActions";
import { Ports, SurelinkEndpoints } from "./Ports";
import { Prefixes } from "./Prefixes";

function Sections({ member }: { member: Member }) {
  const { atExchange } = useViewer();
  const { asn } = member;
  const sections = [
    {
      path: "",
      label: "Ports",
      element: (
        <>
          <Ports member={member} />
          <MemberSessions asn={asn} />
        </>
      ),
    },
    { path: "/prefixes", label: "Prefixes", element: <Prefixes member={member} /> },
    { path: "/refused", label: "Refused", element: <RefusedList asn={asn} /> },
    ...(atExchange ? [{ path: "/contracts", label: "Contracts", element: <ContractList asn={asn} /> }] : []),
    {
      path: "/surelinks",
      label: "Surelinks",
      element: (
        <>
          <SurelinkEndpoints member={member} />
          <History asn={asn} />
        </>
      ),
    },
    { path: "/users", label: "Users", element: <UserList asn={asn} /> },
    { path: "/audit", label: "Audit log", element: <AuditList asn={asn} /> },
  ];
  return (
    <>
      <Tabs label="Member" tabs={sections.map(({ path, label }) => ({ to: `/members/${asn}${path}`, label }))} />
      <Routes>
        {sections.map(({ path, element }) => (
          <Route key={path} path={path || "/"} element={element} />
        ))}
        <Route
          path="*"
          element={
            <Card>
              <Empty title="There is nothing at this address" />
            </Card>
          }
        />
      </Routes>
    </>
  );
}

function OneMember({ asn }: { asn: number }) {
  const { isStaff, isOperatorAdmin } = useViewer();
  const answer = useCall(registry.getMember, { asn }, REFRESH.live);
  const member = answer.data?.member;
  return (
    <Page
      title={`${format.asn(asn)} ${member?.name ?? ""}`.trim()}
      back={isStaff ? { to: "/members", label: "Members" } : undefined}
      badges={member?.gateway && <Badge tone="info">Gateway</Badge>}
      actions={
        isOperatorAdmin &&
        member && (
          <>
            <EditMember member={member} />
            <RemoveMember member={member} />
          </>
        )
      }
    >
      <Async of={answer}>{({ member }) => member && <Sections member={member} />}</Async>
    </Page>
  );
}

export function MemberPage() {
  const asn = parse.tryAsn(useParams().asn ?? "");
  return asn ? <OneMember key={asn} asn={asn} /> : <NotFound />;
}
