import { createClient } from "@connectrpc/connect";
import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { ContractService } from "../../gen/ixward/agent/v1/contract_pb";
import { RuleService, type GetFilterRulesResponse } from "../../gen/ixward/agent/v1/text_pb";
import {
  Button,
  Facts,
  Form,
  format,
  InputError,
  Muted,
  Notice,
  Segments,
  sentence,
  useAction,
  useCall,
  useConnection,
  useNow,
  useParam,
} from "../../ui";
import { useOffer } from "../api";
import { Words } from "../cells";
import { useDraft, useSettled } from "../editor/draft";
import { Editor, Overtaken } from "../editor/Editor";
import { links } from "../links";
import { durations } from "./durations";
import type { Template } from "./templates";

interface Props {
  text: string;
  prefixes: string[];
  target?: string;
  templates?: Template[];
  /** Sources that the rules let through. A shared link can name them, so they must be in plain sight. */
  spared?: string[];
  /** The rules are those of a filter that runs. */
  running?: boolean;
  /** The rules whose place they take. */
  replacing?: GetFilterRulesResponse;
  children?: ReactNode;
}

/** Shows what rules will do, lets them be edited, and applies them. */
export function Confirm(props: Props) {
  const { text: proposed, prefixes, target, templates = [], spared = [], running, replacing, children } = props;
  const { readOnly } = useOffer();
  const edits = useDraft(`filter ${prefixes.join()}`, proposed);
  const { text, changed } = edits;
  const [restored] = useState(changed);
  const [duration] = useParam("for");
  const offered = durations(Number(replacing?.expires ?? 0) - useNow(), duration);
  const seconds = BigInt(offered.find(({ value }) => value === duration)?.seconds ?? 0);
  const request = { text: useSettled(text), prefixes };
  const check = useCall(RuleService.method.checkFilterRules, request, { keepPrevious: true });
  const checker = createClient(RuleService, useConnection().transport);
  const apply = useAction(ContractService.method.applyRules);
  const navigate = useNavigate();

  const start = async () => {
    if (edits.overtaken) throw new InputError("Keep your changes to the rules, or discard them.");
    // The check on the screen may be of an earlier text.
    const { mistake, encoded } = await checker.checkFilterRules({ ...request, text });
    if (mistake) throw new InputError(sentence(mistake.message));
    const [prefix, ...others] = (await apply({ rules: encoded, prefixes, seconds, reserve: replacing?.reserve }))
      .prefixes;
    edits.discard();
    await navigate(prefix && others.length === 0 ? links.contract(prefix) : "/ddos", { replace: true });
  };

  const remarks = check.data?.mistake ? 1 : (check.data?.warnings.length ?? 0);
  const content = (
    <>
      <Facts
        facts={{
          Target: target && <Words words={[target]} />,
          "Never dropped": !changed && spared.length > 0 && <Words words={spared} most={spared.length} />,
          Diverted: (
            <>
              <Words words={prefixes} most={8} />
              <Muted>through the exchange’s filter</Muted>
            </>
          ),
        }}
      />
      {!changed && templates.length > 0 && (
        <div className="field">
          <strong>Besides the attack</strong>
          <ul className="costs">
            {templates.map(({ id, name, cost }) => (
              <li key={id}>
                <strong>{name}</strong>
                <span className="muted">{cost}</span>
              </li>
            ))}
          </ul>
        </div>
      )}
      {!changed && children}
      <div className="field">
        <strong>Stops by itself after</strong>
        <div>
          <Segments label="Stops by itself after" param="for" options={offered} />
        </div>
      </div>
      <details open={running ?? restored}>
        <summary>
          See or edit the {check.data?.rules.length ? format.plural(check.data.rules.length, "rule") : "rules"}
          {remarks > 0 && ` (${format.plural(remarks, check.data?.mistake ? "mistake" : "warning")})`}
        </summary>
        <div className="stack">
          <Editor label="Filter rules" text={text} onChange={edits.edit} check={check} />
        </div>
      </details>
      <Overtaken edits={edits} title="The rules that you began from have changed" />
      {changed && (
        <div>
          <Button small onClick={edits.discard}>
            Discard changes
          </Button>
        </div>
      )}
    </>
  );
  if (readOnly) {
    return (
      <>
        {content}
        <Notice>This console is read-only, so it cannot apply them.</Notice>
      </>
    );
  }
  return (
    <Form submit={running ? "Apply and renew" : "Start filtering"} onSubmit={start}>
      {content}
    </Form>
  );
}
