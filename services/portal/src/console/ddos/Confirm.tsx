import { createClient } from "@connectrpc/connect";
import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { ContractService } from "../../gen/ixward/agent/v1/contract_pb";
import { RuleService } from "../../gen/ixward/agent/v1/text_pb";
import {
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
import { useSettled } from "../editor/draft";
import { Editor } from "../editor/Editor";
import { links } from "../links";
import { durations } from "./durations";
import type { Template } from "./templates";

interface Props {
  text: string;
  prefixes: string[];
  target?: string;
  templates?: Template[];
  /** The rules are those of a filter that runs. */
  running?: boolean;
  /** They take the place of rules that are in force. */
  replacing?: boolean;
  children?: ReactNode;
}

/** Shows what rules will do, lets them be edited, and applies them. */
export function Confirm({ text: proposed, prefixes, target, templates = [], running, replacing, children }: Props) {
  const { readOnly } = useOffer();
  const [edited, setEdited] = useState<string>();
  const text = edited ?? proposed;
  const contracts = useCall(ContractService.method.listContracts, {}, { enabled: Boolean(running ?? replacing) });
  const expires = Number(contracts.data?.contracts.find(({ prefix }) => prefix === prefixes[0])?.expires ?? 0);
  const [duration] = useParam("for");
  const offered = durations(expires - useNow(), duration);
  const seconds = BigInt(offered.find(({ value }) => value === duration)?.seconds ?? 0);
  const request = { text: useSettled(text), prefixes };
  const check = useCall(RuleService.method.checkFilterRules, request, { keepPrevious: true });
  const checker = createClient(RuleService, useConnection().transport);
  const apply = useAction(ContractService.method.applyRules);
  const navigate = useNavigate();

  const start = async () => {
    // The check on the screen may be of an earlier text.
    const { mistake, encoded } = await checker.checkFilterRules({ ...request, text });
    if (mistake) throw new InputError(sentence(mistake.message));
    const [prefix, ...others] = (await apply({ rules: encoded, prefixes, seconds })).prefixes;
    await navigate(prefix && others.length === 0 ? links.contract(prefix) : "/ddos", { replace: true });
  };

  const remarks = check.data?.mistake ? 1 : (check.data?.warnings.length ?? 0);
  const content = (
    <>
      <Facts
        facts={{
          Target: target && <Words words={[target]} />,
          Diverted: (
            <>
              <Words words={prefixes} most={8} />
              <Muted>through the exchange’s filter</Muted>
            </>
          ),
        }}
      />
      {edited === undefined && templates.length > 0 && (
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
      {edited === undefined && children}
      <div className="field">
        <strong>Stops by itself after</strong>
        <div>
          <Segments label="Stops by itself after" param="for" options={offered} />
        </div>
      </div>
      <details open={running}>
        <summary>
          See or edit the {check.data?.rules.length ? format.plural(check.data.rules.length, "rule") : "rules"}
          {remarks > 0 && ` (${format.plural(remarks, check.data?.mistake ? "mistake" : "warning")})`}
        </summary>
        <div className="stack">
          <Editor label="Filter rules" text={text} onChange={setEdited} check={check} />
        </div>
      </details>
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
