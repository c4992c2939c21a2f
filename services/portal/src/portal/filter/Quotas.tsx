import { Plus } from "lucide-react";
import type { Quota } from "../../gen/ixward/registry/v1/contract_pb";
import {
  Card,
  format,
  FormButton,
  Muted,
  Page,
  PagedTable,
  parse,
  TextField,
  toast,
  useAction,
  useCall,
  usePage,
  type Opener,
} from "../../ui";
import { MemberLink } from "../cells";
import { REFRESH, registry, useViewer } from "../viewer";

const BYTES_IN_GIGABIT = 1e9 / 8;

const whose = ({ asn }: Quota) => (asn ? `the quota of ${format.asn(asn)}` : "the default quota");

function SetQuota({ quota, ...opener }: Opener & { quota?: Quota }) {
  const set = useAction(registry.setQuota);
  return (
    <FormButton
      {...opener}
      title={quota ? `Edit ${whose(quota)}` : "Set a member’s quota"}
      submit="Save"
      onSubmit={async ({ text }) => {
        const gigabits = parse.decimal(text("reserve"));
        await set({
          quota: {
            asn: quota?.asn ?? parse.asn(text("asn")),
            contracts: parse.count(text("contracts")),
            rules: parse.count(text("rules")),
            reserve: gigabits === undefined ? undefined : gigabits * BYTES_IN_GIGABIT,
          },
        });
        toast("Saved the quota.");
      }}
    >
      {!quota && <TextField name="asn" label="AS number" placeholder="AS64500" required />}
      <TextField name="contracts" label="Contracts" inputMode="numeric" defaultValue={quota?.contracts} />
      <TextField name="rules" label="Rules" inputMode="numeric" defaultValue={quota?.rules} />
      <TextField
        name="reserve"
        label="Reserve, in Gb/s"
        inputMode="decimal"
        defaultValue={quota?.reserve === undefined ? "" : quota.reserve / BYTES_IN_GIGABIT}
      />
      <p className="muted">A limit that you leave empty stays as it is. Lowering one ends nothing that runs.</p>
    </FormButton>
  );
}

function ResetQuota({ quota }: { quota: Quota }) {
  const remove = useAction(registry.deleteQuota);
  return (
    <FormButton
      label="Reset"
      name={`Reset ${whose(quota)}`}
      small
      kind="quiet"
      title={`Reset ${whose(quota)}?`}
      submit="Reset quota"
      onSubmit={async () => {
        await remove({ asn: quota.asn });
        toast(`Reset ${whose(quota)}.`);
      }}
    >
      <p>It goes back to {quota.asn ? "the default" : "the built-in values"}.</p>
    </FormButton>
  );
}

const limit = (value: number | undefined, show: (value: number) => string) =>
  value === undefined ? <Muted>Default</Muted> : show(value);

export function Quotas() {
  const { isOperatorAdmin } = useViewer();
  const quotas = useCall(registry.listQuotas, usePage(), REFRESH.list);
  return (
    <Page
      title="Quotas"
      description="The most that the contracts of one port may have together."
      actions={isOperatorAdmin && <SetQuota label="Set a quota" kind="primary" icon={Plus} />}
    >
      <Card flush>
        <PagedTable
          label="Quotas"
          of={quotas}
          rows={(response) => response.quotas}
          rowKey={(quota) => quota.asn}
          empty="There are no quotas"
          columns={[
            { header: "Member", cell: ({ asn }) => (asn ? <MemberLink asn={asn} /> : <strong>Default</strong>) },
            { header: "Contracts", kind: "number", cell: ({ contracts }) => limit(contracts, format.count) },
            { header: "Rules", kind: "number", cell: ({ rules }) => limit(rules, format.count) },
            { header: "Reserve", kind: "number", cell: ({ reserve }) => limit(reserve, format.bitRate) },
            isOperatorAdmin && {
              header: "Actions",
              kind: "actions",
              cell: (quota) => (
                <>
                  <SetQuota quota={quota} label="Edit" name={`Edit ${whose(quota)}`} small kind="quiet" />
                  <ResetQuota quota={quota} />
                </>
              ),
            },
          ]}
        />
      </Card>
    </Page>
  );
}
