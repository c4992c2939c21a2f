import { Plus } from "lucide-react";
import { useState } from "react";
import { Role, type User } from "../gen/ixward/registry/v1/access_pb";
import {
  Badge,
  Card,
  format,
  FormButton,
  Muted,
  Page,
  PagedTable,
  parse,
  Row,
  SearchBox,
  SelectField,
  TextField,
  toast,
  useAction,
  useCall,
  usePage,
  useParam,
  type Opener,
} from "../ui";
import { Key, MemberLink } from "./cells";
import { REFRESH, registry, roleName, useViewer } from "./viewer";

const ROLES = [Role.MEMBER_ADMIN, Role.READ_ONLY, Role.OPERATOR_ADMIN];
const OPTIONS = ROLES.map((role) => ({ value: String(role), label: roleName(role) }));

/** A member admin's form has no such field. */
const roleOf = (value: string) => ROLES.find((role) => String(role) === value) ?? Role.MEMBER_ADMIN;

const POWERS: Partial<Record<Role, string>> = {
  [Role.MEMBER_ADMIN]: "Sees its own networks, and manages their tokens, keys and users.",
  [Role.READ_ONLY]: "Sees every member, and changes nothing.",
  [Role.OPERATOR_ADMIN]: "Sees and changes everything.",
};

const nameOf = ({ email, key }: User) => email || format.base64(key);

function RoleFields({ user, asn }: { user?: User; asn?: number }) {
  const viewer = useViewer();
  const [role, setRole] = useState(user?.role ?? Role.MEMBER_ADMIN);
  const asns = user?.asns ?? (asn ? [asn] : viewer.user.asns);
  return (
    <>
      {viewer.isOperatorAdmin && (
        <SelectField
          name="role"
          label="Role"
          hint={POWERS[role]}
          options={OPTIONS}
          value={role}
          onChange={(event) => setRole(roleOf(event.target.value))}
        />
      )}
      {role === Role.MEMBER_ADMIN && (
        <TextField
          name="asns"
          label="Networks"
          hint="AS numbers, with commas between them."
          defaultValue={asns.map(format.asn).join(", ")}
          required
        />
      )}
    </>
  );
}

function PutUser({ user, asn, ...opener }: Opener & { user?: User; asn?: number }) {
  const put = useAction(registry.putUser);
  const identity = (name: string) => (name.endsWith("=") ? { key: parse.publicKey(name) } : { email: name });
  return (
    <FormButton
      {...opener}
      title={user ? `Edit ${nameOf(user)}` : "Add a user"}
      submit={user ? "Save" : "Add"}
      onSubmit={async ({ text }) => {
        const name = user ? nameOf(user) : text("name");
        const role = roleOf(text("role"));
        await put({ user: { ...identity(name), role, asns: parse.list(text("asns")).map(parse.asn) } });
        toast(`Saved ${name}.`);
      }}
    >
      {!user && (
        <TextField
          name="name"
          label="Email address or public key"
          hint="An address signs in here, and a key is for the command line. An existing user gets what you enter below in place of what it had."
          required
        />
      )}
      <RoleFields user={user} asn={asn} />
    </FormButton>
  );
}

function RemoveUser({ user }: { user: User }) {
  const { isStaff } = useViewer();
  const remove = useAction(registry.deleteUser);
  const name = nameOf(user);
  return (
    <FormButton
      label="Remove"
      name={`Remove ${name}`}
      small
      kind="quiet"
      title={`Remove ${name}?`}
      submit="Remove user"
      submitKind="danger"
      onSubmit={async () => {
        await remove({ email: user.email, key: user.key });
        toast(`Removed ${name}.`);
      }}
    >
      <p>
        Their access{isStaff ? "" : " to your networks"} ends at once. Tokens that they made stay valid until they are
        spent, replaced or expire.
      </p>
    </FormButton>
  );
}

export function UserList({ asn }: { asn?: number }) {
  const viewer = useViewer();
  const [search] = useParam("q");
  const users = useCall(registry.listUsers, { ...usePage(), asn, search }, REFRESH.list);
  const isViewer = (user: User) => nameOf(user) === viewer.user.email;
  return (
    <Card
      flush
      actions={
        <>
          <SearchBox label="Search users" />
          <span className="grow" />
          {viewer.isAdmin && <PutUser asn={asn} label="Add user" icon={Plus} />}
        </>
      }
    >
      <PagedTable
        label="Users"
        of={users}
        rows={(response) => response.users}
        rowKey={nameOf}
        empty={search ? "No user matches" : "There are no users yet"}
        columns={[
          {
            header: "User",
            cell: (user) => (
              <Row>
                {user.email || <Key bytes={user.key} />}
                {isViewer(user) && <Badge tone="info">You</Badge>}
              </Row>
            ),
          },
          { header: "Role", cell: ({ role }) => roleName(role) },
          {
            header: "Networks",
            cell: ({ role, asns }) =>
              role === Role.MEMBER_ADMIN ? (
                <Row>
                  {asns.map((asn) => (
                    <MemberLink key={asn} asn={asn} />
                  ))}
                </Row>
              ) : (
                <Muted>All</Muted>
              ),
          },
          viewer.isAdmin && {
            header: "Actions",
            kind: "actions",
            // Nobody locks themselves out by a slip.
            cell: (user) =>
              !isViewer(user) && (
                <>
                  <PutUser user={user} label="Edit" name={`Edit ${nameOf(user)}`} small kind="quiet" />
                  <RemoveUser user={user} />
                </>
              ),
          },
        ]}
      />
    </Card>
  );
}

export function Users() {
  const { isStaff } = useViewer();
  return (
    <Page
      title="Users"
      description={
        isStaff
          ? "Who may use this registry, besides the admins in its configuration file."
          : "Who may manage your networks here."
      }
    >
      <UserList />
    </Page>
  );
}
