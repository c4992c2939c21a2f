import { useLocation } from "react-router";
import { RuleService, type GetFilterRulesResponse } from "../../gen/ixward/agent/v1/text_pb";
import { Async, Card, Checkbox, LinkButton, Notice, Page, parse, Steps, useCall, useParam } from "../../ui";
import { Advice } from "../cells";
import { links } from "../links";
import { WhoSeesFilter } from "../privacy";
import { STEPS, useChoices } from "./choices";
import { Confirm } from "./Confirm";
import { ruleFile } from "./templates";

const rules = RuleService.method;
/** A colleague may apply rules meanwhile. */
const REFRESH_MS = 5000;

/** The second step. With no template, it changes or renews the rules of a running filter. */
export function Review() {
  const { templates, target } = useChoices();
  const { search } = useLocation();
  const fresh = templates.length > 0;
  return (
    <Page
      title={fresh ? "Check the filter" : "Renew or change the rules"}
      back={fresh ? { to: `/ddos/new${search}`, label: "Choose again" } : { to: links.contract(target), label: target }}
    >
      <div className="task">
        <Card>
          {fresh && <Steps steps={STEPS} current={1} />}
          {fresh ? <FromTemplates back={`/ddos/new${search}`} /> : <FromRunning prefix={target} />}
        </Card>
      </div>
      <WhoSeesFilter />
    </Page>
  );
}

function FromRunning({ prefix }: { prefix: string }) {
  return (
    <Async of={useCall(rules.getFilterRules, { prefix }, { refresh: REFRESH_MS })}>
      {(inForce) =>
        inForce.text ? (
          <Confirm text={inForce.text} prefixes={[prefix]} replacing={inForce} running />
        ) : (
          <Notice
            title={`No rules are applied to ${prefix}`}
            action={<LinkButton to={links.protect(prefix)}>Choose some</LinkButton>}
          />
        )
      }
    </Async>
  );
}

function FromTemplates({ back }: { back: string }) {
  const choices = useChoices();
  const target = choices.target.trim();
  const spared = parse.list(choices.trust);
  const file = (kept?: string) => ruleFile(choices.templates, target, spared, kept);
  const [replace, setReplace] = useParam("replace");
  // The agent says which announced prefixes the target lies in. Applying replaces the rules of those.
  const placed = useCall(rules.checkFilterRules, { text: file() });
  const prefixes = placed.data?.prefixes ?? [];
  const inForce = useCall(
    rules.getFilterRules,
    { prefix: prefixes[0] },
    { enabled: prefixes.length === 1, refresh: REFRESH_MS },
  );
  const confirm = (kept?: GetFilterRulesResponse) => (
    <Confirm
      text={file(replace ? "" : kept?.text)}
      prefixes={prefixes}
      target={target}
      templates={choices.templates}
      spared={spared}
      replacing={kept}
    >
      {kept?.text && (
        <Checkbox
          tile
          label="Keep the rules that are in force"
          hint="This prefix is already filtered. Otherwise the new rules replace the old."
          checked={!replace}
          onChange={(event) => setReplace(event.target.checked ? "" : "yes")}
        />
      )}
      {prefixes.length > 1 && <Notice tone="warn">This replaces any rules that are applied to these prefixes.</Notice>}
    </Confirm>
  );
  return (
    <Async of={placed}>
      {({ mistake }) => {
        if (mistake) {
          return (
            <>
              <Notice tone="bad" title={`${target || "This"} cannot be filtered`}>
                <Advice>{mistake.message}</Advice>
              </Notice>
              <div className="row form-actions">
                {mistake.message.includes("SplitBox") && <LinkButton to="/splitbox">Open SplitBox</LinkButton>}
                <LinkButton kind="primary" to={back}>
                  Go back and change it
                </LinkButton>
              </div>
            </>
          );
        }
        return prefixes.length === 1 ? <Async of={inForce}>{confirm}</Async> : confirm();
      }}
    </Async>
  );
}
