import { useId, useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { Button, Card, Checkbox, Form, Grid, InputError, Row, Steps, TextField } from "../../ui";
import { useAnnouncements } from "../routes/glass";
import { STEPS, useChoices } from "./choices";
import { TEMPLATES } from "./templates";

const SUGGESTED = 200;
const SHORTCUTS = 6;

/** The first step: which attack, and on what. */
export function Choose({ title }: { title?: string }) {
  const { templates, choose, target, setTarget, trust, setTrust } = useChoices();
  const [trusting] = useState(trust !== "");
  const announced = useAnnouncements({ pageSize: SUGGESTED }).data?.rows ?? [];
  const prefixes = [...new Set(announced.filter(({ refusals }) => refusals.length === 0).map(({ prefix }) => prefix))];
  const suggestions = useId();
  const { search } = useLocation();
  const navigate = useNavigate();
  const next = () => {
    if (templates.length === 0) throw new InputError("Choose at least one kind of attack.");
    if (!target.trim()) throw new InputError("Give the address or prefix that is under attack.");
    return navigate({ pathname: "/ddos/review", search });
  };
  return (
    <div className="task">
      <Card title={title}>
        <Steps steps={STEPS} current={0} />
        <Form submit="Check the filter" onSubmit={next}>
          <fieldset>
            <legend>What kind of attack? Choose any that apply.</legend>
            <Grid min={15}>
              {TEMPLATES.map((template) => (
                <Checkbox
                  key={template.id}
                  tile
                  label={template.name}
                  hint={template.sign}
                  checked={templates.includes(template)}
                  onChange={(event) => choose(template.id, event.target.checked)}
                />
              ))}
            </Grid>
          </fieldset>
          <TextField
            mono
            label="Address or prefix under attack"
            hint="The rules touch only traffic to this. One address does the least harm."
            list={suggestions}
            value={target}
            onChange={(event) => setTarget(event.target.value)}
          />
          <datalist id={suggestions}>
            {prefixes.map((prefix) => (
              <option key={prefix} value={prefix} />
            ))}
          </datalist>
          <div role="group" aria-label="Your prefixes" className="shortcuts">
            <Row>
              {prefixes.slice(0, SHORTCUTS).map((prefix) => (
                <Button key={prefix} aria-pressed={prefix === target} onClick={() => setTarget(prefix)}>
                  {prefix}
                </Button>
              ))}
            </Row>
          </div>
          <details open={trusting}>
            <summary>Spare some sources</summary>
            <TextField
              mono
              label="Trusted addresses or prefixes"
              hint="Such as the DNS resolvers that the target uses. An attacker who guesses one can forge it."
              value={trust}
              onChange={(event) => setTrust(event.target.value)}
            />
          </details>
        </Form>
      </Card>
    </div>
  );
}
