import { FileUp, Plus } from "lucide-react";
import { Code } from "@connectrpc/connect";
import { useNavigate } from "react-router";
import {
  Badge,
  Card,
  format,
  FormButton,
  hasCode,
  InputError,
  LinkButton,
  None,
  Page,
  PagedTable,
  parse,
  Row,
  SearchBox,
  TextField,
  useAction,
  useCall,
  useConnection,
  usePage,
  useParam,
} from "../../ui";
import { MemberLink } from "../cells";
import { REFRESH, registry, useViewer } from "../viewer";
import { PortStates } from "./PortState";

function AddMember() {
  const { transport } = useConnection();
  const put = useAction(registry.putMember);
  const navigate = useNavigate();
  // PutMember would silently rename a member that exists.
  const refuseExisting = (asn: number) =>
    transport.unary(registry.getMember, undefined, undefined, undefined, { asn }).then(
      ({ message }) => {
        throw new InputError(`${format.asn(asn)} is already a member, named ${message.member?.name ?? ""}.`);
      },
      (error: unknown) => {
        if (!hasCode(error, Code.NotFound)) throw error;
      },
    );
  return (
    <FormButton
      label="Add member"
      kind="primary"
      icon={Plus}
      title="Add a member"
      submit="Add"
      onSubmit={async ({ text }) => {
        const asn = parse.asn(text("asn"));
        await refuseExisting(asn);
        await put({ asn, name: text("name") });
        await navigate(`/members/${asn}`);
      }}
    >
      <TextField name="asn" label="AS number" placeholder="AS64500" required />
      <TextField name="name" label="Name" hint="Both operators should spell it alike." required />
    </FormButton>
  );
}

export function Members() {
  const { isStaff, isOperatorAdmin } = useViewer();
  const [search] = useParam("q");
  const members = useCall(registry.listMembers, { ...usePage(), search }, REFRESH.list);
  return (
    <Page
      title={isStaff ? "Members" : "Your networks"}
      description="A port is listed in the directory once it has enrolled the same key with both operators."
      actions={
        isOperatorAdmin && (
          <>
            <LinkButton to="/import" icon={FileUp}>
              Import
            </LinkButton>
            <AddMember />
          </>
        )
      }
    >
      <Card flush actions={<SearchBox label="Search members" placeholder="AS number, name or address" />}>
        <PagedTable
          label="Members"
          of={members}
          rows={(response) => response.members}
          total={(response) => response.total}
          rowKey={(member) => member.asn}
          empty={search ? "No member matches" : "There are no members yet"}
          columns={[
            { header: "AS", cell: ({ asn }) => <MemberLink asn={asn} /> },
            {
              header: "Name",
              cell: ({ name, gateway }) => (
                <Row>
                  {name}
                  {gateway && <Badge tone="info">Gateway</Badge>}
                </Row>
              ),
            },
            {
              header: "Address",
              kind: "mono",
              secondary: true,
              cell: ({ ports: [first, ...others] }) =>
                first ? (
                  <>
                    {first.addresses[0]}
                    {others.length > 0 && <span className="muted"> +{others.length}</span>}
                  </>
                ) : (
                  <None />
                ),
            },
            { header: "Ports", cell: ({ ports }) => <PortStates ports={ports} /> },
          ]}
        />
      </Card>
    </Page>
  );
}
