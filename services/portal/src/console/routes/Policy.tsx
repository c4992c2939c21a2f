import { ListFilter } from "lucide-react";
import { ImportPolicyService, type GetImportPolicyResponse } from "../../gen/ixward/agent/v1/text_pb";
import {
  Async,
  Badge,
  Button,
  Card,
  Empty,
  ErrorNotice,
  format,
  LinkButton,
  Mono,
  Notice,
  Page,
  sentence,
  toast,
  useAction,
  useCall,
  useTask,
} from "../../ui";
import { REFRESH, useOffer } from "../api";
import { Advice } from "../cells";
import { useDraft, useSettled } from "../editor/draft";
import { Editor, Overtaken } from "../editor/Editor";
import { Reference } from "../editor/Reference";
import { WhoSeesPolicy } from "../privacy";

const policies = ImportPolicyService.method;

const EXAMPLE = `rules:
  - name: preferred peer
    neighbour: AS64502
    local-preference: 200
  - prefix: 203.0.113.0/24 le 32
    action: reject`;

const KEYS = {
  neighbour: "An AS, or a port’s address",
  prefix: "Exact, unless ge or le widens it",
  community: "64500:1 or 64500:1:2, with * for any part",
  "as-path": 'An expression, as in "^64500_"',
  "local-preference": "Accepts the route. The higher wins.",
  action: "accept or reject",
};

export function Policy() {
  const policy = useCall(policies.getImportPolicy, {}, { refresh: REFRESH.steady });
  return (
    <Page
      title="Import policy"
      description="How your agent ranks and rejects the routes that it receives."
      actions={<LinkButton to="/routes?view=filtered">See the filtered routes</LinkButton>}
    >
      <Async of={policy}>
        {(policy) => (
          <div className="beside">
            {policy.path ? (
              <PolicyFile policy={policy} />
            ) : (
              <Card>
                <Empty icon={ListFilter} title="Your agent has no import policy">
                  It accepts every route that passes the import filters. <Advice>{policy.unwritable}</Advice>
                </Empty>
              </Card>
            )}
            <Reference
              about="The first rule that matches decides. A route that matches none is accepted with a local preference of 100. Any condition may be a list."
              example={EXAMPLE}
              keys={KEYS}
            />
          </div>
        )}
      </Async>
      <WhoSeesPolicy />
    </Page>
  );
}

function PolicyFile({ policy }: { policy: GetImportPolicyResponse }) {
  const locked = useOffer().readOnly || policy.unwritable !== "";
  const edits = useDraft("policy", policy.text, policy.revision);
  const check = useCall(policies.checkImportPolicy, { text: useSettled(edits.text) }, { keepPrevious: true });
  const set = useAction(policies.setImportPolicy);
  const saving = useTask();
  const save = async () => {
    await set({ text: edits.text, revision: edits.base });
    edits.discard();
    toast("The policy is in force.");
  };
  const summary = check.data?.summary;
  return (
    <Card
      title={`${format.plural(policy.summary?.rules ?? 0, "rule")} in force`}
      description={<Mono>{policy.path}</Mono>}
      actions={edits.changed && <Badge tone="warn">Not saved</Badge>}
    >
      {policy.mistake && (
        <Notice tone="warn" title="The file is not in force, so the last good policy is">
          {sentence(policy.mistake.message)}
        </Notice>
      )}
      {policy.unwritable && (
        <Notice title="It cannot be changed here">
          <Advice>{policy.unwritable}</Advice>
        </Notice>
      )}
      <Editor label="Import policy" text={edits.text} onChange={edits.edit} readOnly={locked} check={check}>
        {edits.changed && summary && (
          <Notice tone="good">
            It is valid, with {format.plural(summary.rules, "rule")}
            {summary.loadFirst && ", and load counts before the path’s length"}. Saving resets no session.
          </Notice>
        )}
      </Editor>
      <Overtaken edits={edits} />
      {edits.changed && !check.data?.mistake && <ErrorNotice error={saving.error} />}
      {!locked && (
        <div className="row form-actions">
          {edits.changed && <Button onClick={edits.discard}>Discard changes</Button>}
          <Button
            kind="primary"
            busy={saving.busy}
            disabled={!edits.changed || edits.overtaken || check.data?.mistake !== undefined}
            onClick={() => saving.run(save)}
          >
            Save and apply
          </Button>
        </div>
      )}
    </Card>
  );
}
