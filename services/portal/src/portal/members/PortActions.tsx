import { Plus } from "lucide-react";
import type { Port } from "../../gen/ixward/registry/v1/member_pb";
import { Checkbox, FormButton, Notice, parse, TextField, toast, useAction } from "../../ui";
import { registry, useViewer } from "../viewer";

function PortFields({ port }: { port?: Port }) {
  return (
    <>
      <TextField
        name="addresses"
        label="Addresses"
        hint="On the peering LAN, with commas between them."
        placeholder="192.0.2.1, 2001:db8::1"
        defaultValue={port?.addresses.join(", ")}
        mono
        required
      />
      <TextField
        name="macs"
        label="MAC addresses"
        hint="Optional."
        placeholder="00:00:5e:00:53:01"
        defaultValue={port?.macs.join(", ")}
        mono
      />
    </>
  );
}

export function AddPort({ asn }: { asn: number }) {
  const put = useAction(registry.putPort);
  return (
    <FormButton
      label="Add port"
      icon={Plus}
      title="Add a port"
      submit="Add"
      onSubmit={async ({ text }) => {
        const { port } = await put({ asn, addresses: parse.list(text("addresses")), macs: parse.list(text("macs")) });
        toast(`Saved the port ${port?.addresses[0] ?? ""}.`);
      }}
    >
      <PortFields />
      <p className="muted">If the member has a port with one of these addresses, that port is changed instead.</p>
    </FormButton>
  );
}

export function EditPort({ port }: { port: Port }) {
  const { otherOperator } = useViewer();
  const put = useAction(registry.putPort);
  const setClassic = useAction(registry.setClassic);
  const [address = ""] = port.addresses;
  return (
    <FormButton
      label="Edit"
      name={`Edit ${address}`}
      small
      kind="quiet"
      title={`Edit ${address}`}
      submit="Save"
      onSubmit={async ({ text, checked }) => {
        const addresses = parse.list(text("addresses"));
        await put({ asn: port.asn, replaces: address, addresses, macs: parse.list(text("macs")) });
        if (checked("classic") !== port.classic)
          await setClassic({ address: addresses[0], classic: checked("classic") });
        toast("Saved the port.");
      }}
    >
      <PortFields port={port} />
      <Checkbox
        name="classic"
        label="Classic"
        hint="It takes routes from the classic route server."
        defaultChecked={port.classic}
      />
      {port.key.length > 0 && (
        <Notice>The directory holds the port as it is until the {otherOperator} makes the same change.</Notice>
      )}
    </FormButton>
  );
}

export function RevokeKey({ port }: { port: Port }) {
  const revoke = useAction(registry.revokeKey);
  const [address = ""] = port.addresses;
  return (
    <FormButton
      label="Revoke"
      name={`Revoke the key of ${address}`}
      small
      kind="quiet"
      title={`Revoke the key of ${address}?`}
      submit="Revoke key"
      submitKind="danger"
      onSubmit={async ({ text }) => {
        await revoke({ target: { case: "address", value: address }, reason: text("reason") });
        toast(`Revoked the key of ${address}.`);
      }}
    >
      <p>
        The port’s sessions end at once, and the key never counts again. A new key needs a token from each operator.
      </p>
      <TextField name="reason" label="Reason" hint="For the audit log." required />
    </FormButton>
  );
}

export function RemovePort({ port }: { port: Port }) {
  const remove = useAction(registry.deletePort);
  const [address = ""] = port.addresses;
  return (
    <FormButton
      label="Remove"
      name={`Remove ${address}`}
      small
      kind="quiet"
      title={`Remove ${address}?`}
      submit="Remove port"
      submitKind="danger"
      onSubmit={async () => {
        await remove({ address });
        toast(`Removed ${address}.`);
      }}
    >
      <p>It leaves the directory, and its routes are withdrawn. To return, it must enrol with both operators again.</p>
    </FormButton>
  );
}
