import { Pencil, Trash2 } from "lucide-react";
import { useNavigate } from "react-router";
import type { Member } from "../../gen/ixward/registry/v1/member_pb";
import { Checkbox, format, FormButton, Grid, InputError, parse, TextField, toast, useAction } from "../../ui";
import { registry } from "../viewer";

const changed = <T,>(next: T, present: T) => (next === present ? undefined : next);

export function EditMember({ member }: { member: Member }) {
  const put = useAction(registry.putMember);
  const update = useAction(registry.updateMember);
  const { asn } = member;
  return (
    <FormButton
      label="Edit"
      icon={Pencil}
      title={`Edit ${format.asn(asn)}`}
      submit="Save"
      onSubmit={async ({ text, checked }) => {
        // A limit that is sent outlasts imports, so one that was left alone is not sent.
        const changes = {
          gateway: changed(checked("gateway"), member.gateway),
          maxPrefixesIpv4: changed(parse.count(text("ipv4")) ?? 0, member.maxPrefixesIpv4),
          maxPrefixesIpv6: changed(parse.count(text("ipv6")) ?? 0, member.maxPrefixesIpv6),
        };
        if (text("name") !== member.name) await put({ asn, name: text("name") });
        if (Object.values(changes).some((value) => value !== undefined)) await update({ asn, ...changes });
        toast(`Saved ${format.asn(asn)}.`);
      }}
    >
      <TextField name="name" label="Name" defaultValue={member.name} required />
      <Grid min={12}>
        <TextField
          name="ipv4"
          label="IPv4 prefix limit"
          inputMode="numeric"
          defaultValue={member.maxPrefixesIpv4 || ""}
        />
        <TextField
          name="ipv6"
          label="IPv6 prefix limit"
          inputMode="numeric"
          defaultValue={member.maxPrefixesIpv6 || ""}
        />
      </Grid>
      <p className="muted">A limit that you change outlasts imports. Empty it to go back to the imported one.</p>
      <Checkbox
        name="gateway"
        label="Gateway"
        hint="It relays routes to and from the classic route server. Both operators must say so."
        defaultChecked={member.gateway}
      />
    </FormButton>
  );
}

export function RemoveMember({ member }: { member: Member }) {
  const remove = useAction(registry.deleteMember);
  const navigate = useNavigate();
  const name = format.asn(member.asn);
  return (
    <FormButton
      label="Remove"
      name={`Remove ${name}`}
      icon={Trash2}
      title={`Remove ${name}?`}
      submit="Remove member"
      submitKind="danger"
      onSubmit={async ({ text }) => {
        if (parse.tryAsn(text("asn")) !== member.asn) throw new InputError(`That is not ${name}.`);
        await remove({ asn: member.asn });
        toast(`Removed ${name}.`);
        await navigate("/members");
      }}
    >
      <p>
        {member.name} leaves the directory with its {format.plural(member.ports.length, "port")}, and its routes are
        withdrawn. To return, it must enrol with both operators again.
      </p>
      <TextField name="asn" label={`Type ${name} to confirm`} required />
    </FormButton>
  );
}
