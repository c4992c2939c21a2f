import { KeyRound } from "lucide-react";
import { useState } from "react";
import type { CreateTokenResponse } from "../../gen/ixward/registry/v1/enrolment_pb";
import type { Port } from "../../gen/ixward/registry/v1/member_pb";
import { Button, CodeBlock, DialogButton, Form, format, Notice, SelectField, useAction } from "../../ui";
import { registry, useViewer } from "../viewer";
import { addressedToken, enrolCommand } from "./enrolment";

const LIFETIMES = [
  { value: "3600", label: "1 hour" },
  { value: "86400", label: "1 day" },
  { value: "604800", label: "7 days" },
  { value: "2592000", label: "30 days" },
];

function TokenSteps({ port, close }: { port: Port; close: () => void }) {
  const { config, otherOperator } = useViewer();
  const create = useAction(registry.createToken);
  const [made, setMade] = useState<CreateTokenResponse>();
  if (!made) {
    return (
      <Form
        submit="Make token"
        actions={<Button onClick={close}>Cancel</Button>}
        onSubmit={async ({ text }) =>
          setMade(await create({ address: port.addresses[0], lifetimeSeconds: Number(text("lifetime")) }))
        }
      >
        <p>A token enrols one key for this port with the {config.role}. It works once, and replaces any unspent one.</p>
        {port.key.length > 0 && <Notice tone="warn">This port has a key. Whoever has the token can replace it.</Notice>}
        <SelectField name="lifetime" label="Valid for" options={LIFETIMES} defaultValue="604800" />
      </Form>
    );
  }
  return (
    <>
      <Notice tone="good" title="Copy the token now">
        It is not shown again, and expires at {format.timestamp(made.expires)} UTC.
      </Notice>
      <p>
        The member saves it as <code>{config.role}.token</code>. The {otherOperator} must never see it.
      </p>
      <CodeBlock label="Token">{addressedToken(made.token, config)}</CodeBlock>
      <p>With the {otherOperator}’s own token and address, it runs this on the agent’s host:</p>
      <CodeBlock label="Command">{enrolCommand(config)}</CodeBlock>
      <p className="muted">
        A registry with a private CA also needs <code>--exchange-ca</code> or <code>--partner-ca</code>.
      </p>
      <div className="row form-actions">
        <Button kind="primary" autoFocus onClick={close}>
          Done
        </Button>
      </div>
    </>
  );
}

export function MakeToken({ port }: { port: Port }) {
  const [address = ""] = port.addresses;
  return (
    <DialogButton label="Token" name={`Token for ${address}`} small wide icon={KeyRound} title={`Enrol ${address}`}>
      {(close) => <TokenSteps port={port} close={close} />}
    </DialogButton>
  );
}
