import { useState } from "react";
import { useNavigate } from "react-router";
import { RuleService, type CheckSplitboxRulesResponse } from "../../gen/ixward/agent/v1/text_pb";
import { ClientService, type AppliedRules } from "../../gen/ixward/splitbox/v1/client_pb";
import { Badge, Button, Card, ErrorNotice, format, Notice, Page, toast, useAction, useCall, useTask } from "../../ui";
import { useOffer, useSplitbox } from "../api";
import { useDraft, useSettled } from "../editor/draft";
import { Editor, Overtaken } from "../editor/Editor";
import { Reference } from "../editor/Reference";
import { WhoSeesSplitbox } from "../privacy";
import { Service } from "../Service";

/** A longer file may take seconds to compile, so its cost is found only on request. */
const COMPILED_AS_TYPED = 8192;

const EXAMPLE = `default: drop
rules:
  - established: true
    action: pass
  - name: web
    protocol: tcp
    destination-port: [80, 443]
    action: pass`;

const KEYS = {
  "source, destination": "A prefix or an address",
  protocol: "tcp, udp, icmp, or a number",
  "source-port, destination-port, length": "A number, a range such as 1024-2047, or a list",
  "tcp-flags": "{set: [syn], clear: [ack]}",
  established: "true for a connection that the client knows",
  action: "pass, drop, {vlan: 100}, {rewrite: {destination: ADDRESS}} or {limit: {packets-per-second: 100}}",
};

export function SplitboxRules() {
  return (
    <Page title="SplitBox rules" back={{ to: "/splitbox", label: "SplitBox" }}>
      <Service name="splitbox" of={useSplitbox()}>
        {({ rules }) => (
          <div className="beside">
            <RuleFile applied={rules} />
            <Reference
              about="The first rule that matches decides, and a field that is left out matches anything. Other packets get the default, which is pass unless you say drop."
              example={EXAMPLE}
              keys={KEYS}
            />
          </div>
        )}
      </Service>
      <WhoSeesSplitbox />
    </Page>
  );
}

const cost = (masks: number, rows: number) => `${format.plural(masks, "mask")} and ${format.plural(rows, "row")}`;

function Cost(props: { check: CheckSplitboxRulesResponse; applied?: AppliedRules; onCompile: () => void }) {
  const { functions, masks, rows } = props.check;
  const rules = format.plural(
    functions.reduce((sum, { rules }) => sum + rules.length, 0),
    "rule",
  );
  if (masks + rows === 0) {
    const action = (
      <Button small onClick={props.onCompile}>
        Find the cost
      </Button>
    );
    return <Notice tone="good" title={`Valid, with ${rules}`} action={action} />;
  }
  return (
    <Notice tone="good" title={`Valid. The cost of ${rules} is ${cost(masks, rows)}.`}>
      {props.applied && `In force: ${cost(props.applied.ipv4Masks.length, props.applied.rows)}. `}A mask is work for
      each packet, and a row for each processor’s batch.
    </Notice>
  );
}

function RuleFile({ applied }: { applied: AppliedRules | undefined }) {
  const { readOnly } = useOffer();
  const edits = useDraft("splitbox", applied?.text ?? "");
  const text = useSettled(edits.text);
  const [costed, setCosted] = useState<string>();
  const compile = text.length <= COMPILED_AS_TYPED || text === costed;
  const options = { keepPrevious: true, enabled: text !== "" };
  const check = useCall(RuleService.method.checkSplitboxRules, { text, compile }, options);
  const apply = useAction(ClientService.method.apply);
  const applying = useTask();
  const navigate = useNavigate();
  const submit = async () => {
    await apply({ rules: edits.text });
    edits.discard();
    toast("The rules are in force.");
    await navigate("/splitbox");
  };
  return (
    <Card title="Rule file" actions={edits.changed && <Badge tone="warn">Not applied</Badge>}>
      <Editor label="SplitBox rules" text={edits.text} onChange={edits.edit} readOnly={readOnly} check={check}>
        {text && check.data && (
          <Cost check={check.data} applied={edits.changed ? applied : undefined} onCompile={() => setCosted(text)} />
        )}
      </Editor>
      <Overtaken edits={edits} />
      <ErrorNotice error={applying.error} />
      {!readOnly && (
        <div className="row form-actions">
          <span className="grow muted" role="status">
            {applying.busy && "Waiting for a probe to come through every party…"}
          </span>
          {edits.changed && <Button onClick={edits.discard}>Discard changes</Button>}
          <Button
            kind="primary"
            busy={applying.busy}
            disabled={!edits.text || edits.overtaken || check.data?.mistake !== undefined}
            onClick={() => applying.run(submit)}
          >
            Apply
          </Button>
        </div>
      )}
    </Card>
  );
}
