import { useState } from "react";
import { useNavigate } from "react-router";
import { ChangeKind, type Change, type ImportMembersResponse } from "../../gen/ixward/registry/v1/member_pb";
import {
  Badge,
  Button,
  Card,
  Checkbox,
  Empty,
  ErrorNotice,
  Form,
  format,
  Grid,
  None,
  Notice,
  Page,
  Row,
  sentence,
  Stat,
  Stats,
  Steps,
  Table,
  TextField,
  toast,
  useAction,
  useTask,
  type Tone,
} from "../../ui";
import { registry, useViewer } from "../viewer";
import { readFiles } from "./files";

const KINDS = {
  [ChangeKind.UNSPECIFIED]: undefined,
  [ChangeKind.ADDED]: <Badge tone="good">Add</Badge>,
  [ChangeKind.CHANGED]: <Badge tone="info">Change</Badge>,
  [ChangeKind.REMOVED]: <Badge tone="bad">Remove</Badge>,
};

interface Draft {
  request: { file?: Uint8Array; ixp: string; vlan: string; removeAbsent: boolean };
  preview: ImportMembersResponse;
}

function Tally({ label, changes, tone }: { label: string; changes: Change[]; tone?: Tone }) {
  const ports = changes.filter(({ address }) => address).length;
  const note = `${format.plural(changes.length - ports, "member")}, ${format.plural(ports, "port")}`;
  return <Stat label={label} value={format.count(changes.length)} note={changes.length > 0 && note} tone={tone} />;
}

function Preview({ draft: { request, preview }, back }: { draft: Draft; back: () => void }) {
  const { otherOperator } = useViewer();
  const importMembers = useAction(registry.importMembers);
  const navigate = useNavigate();
  const { busy, error, run } = useTask();
  const { changes, warnings } = preview;
  const ofKind = (kind: ChangeKind) => changes.filter((change) => change.kind === kind);
  const removed = ofKind(ChangeKind.REMOVED);
  const keysLost = removed.filter((change) => change.enrolled).length;
  const apply = async () => {
    const applied = await importMembers(request);
    toast(
      `Applied ${format.plural(applied.changes.length, "change")}. The ${otherOperator} should import the same file.`,
    );
    await navigate("/members");
  };
  return (
    <>
      <Stats>
        <Stat
          label="Members in the file"
          value={format.count(preview.members)}
          note={format.plural(preview.ports, "port")}
        />
        <Tally label="To add" changes={ofKind(ChangeKind.ADDED)} />
        <Tally label="To change" changes={ofKind(ChangeKind.CHANGED)} />
        <Tally label="To remove" changes={removed} tone={removed.length > 0 ? "bad" : undefined} />
      </Stats>
      {keysLost > 0 && (
        <Notice tone="warn" title={`This removes ${format.plural(keysLost, "enrolled port")}`}>
          Their routes are withdrawn, and to return they must enrol with both operators again.
        </Notice>
      )}
      <ErrorNotice error={error} />
      <Card
        flush
        title="Changes"
        description="Nothing has been changed yet."
        actions={
          <>
            <Button autoFocus onClick={back}>
              Back
            </Button>
            {changes.length > 0 && (
              <Button kind={removed.length > 0 ? "danger" : "primary"} busy={busy} onClick={() => run(apply)}>
                Apply {format.plural(changes.length, "change")}
              </Button>
            )}
          </>
        }
      >
        <Table
          label="Changes"
          // What does harm comes first.
          rows={changes.toSorted((a, b) => b.kind - a.kind)}
          pageSize={15}
          empty={<Empty title="The registry already matches the file" />}
          columns={[
            {
              header: "Change",
              cell: ({ kind, enrolled }) => (
                <Row>
                  {KINDS[kind]}
                  {enrolled && <Badge tone="warn">Enrolled</Badge>}
                </Row>
              ),
            },
            { header: "Member", cell: ({ asn }) => format.asn(asn) },
            { header: "Port", kind: "mono", cell: ({ address }) => address || <None /> },
            { header: "Detail", kind: "prose", cell: ({ detail }) => detail },
          ]}
        />
      </Card>
      {warnings.length > 0 && (
        <Card flush title={format.plural(warnings.length, "warning")}>
          <Table
            label="Warnings"
            rows={warnings}
            pageSize={10}
            empty="None"
            columns={[{ header: "Skipped or kept", cell: sentence }]}
          />
        </Card>
      )}
    </>
  );
}

export function Import() {
  const importMembers = useAction(registry.importMembers);
  const [draft, setDraft] = useState<Draft>();
  return (
    <Page
      title="Import members"
      description="From an IX-F member export, as IXP Manager publishes it. It is applied whole or not at all."
      back={{ to: "/members", label: "Members" }}
    >
      <Steps steps={["Choose a file", "Review and apply"]} current={draft ? 1 : 0} />
      {draft && <Preview draft={draft} back={() => setDraft(undefined)} />}
      {/* Hidden, so that going back keeps the file and the choices. */}
      <div hidden={draft !== undefined}>
        <Card>
          <Form
            submit="Preview"
            onSubmit={async ({ data, text, checked }) => {
              const [file] = await readFiles(data, "file", "ixf");
              const request = { file, ixp: text("ixp"), vlan: text("vlan"), removeAbsent: checked("remove") };
              setDraft({ request, preview: await importMembers({ ...request, dryRun: true }) });
            }}
          >
            <TextField name="file" type="file" label="IX-F export" hint="JSON, in version 0.6, 0.7 or 1.0." required />
            <Grid min={16}>
              <TextField name="ixp" label="Exchange" hint="Its id or name, if the file has several." />
              <TextField name="vlan" label="VLAN" hint="Its id or name, if the file has several." />
            </Grid>
            <Checkbox
              name="remove"
              label="Remove what the file lacks"
              hint="Otherwise absent members and enrolled ports stay, each with a warning."
            />
          </Form>
        </Card>
      </div>
    </Page>
  );
}
