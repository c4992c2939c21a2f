import { parse, useParam } from "../../ui";
import { templatesOf } from "./templates";

export const STEPS = ["Choose", "Check", "Filter"];

/** What the first step chose. It is in the address, so that one person can prepare a filter for another to start. */
export function useChoices() {
  const [attack, setAttack] = useParam("attack");
  const [target, setTarget] = useParam("target");
  const [trust, setTrust] = useParam("trust");
  const ids = parse.list(attack);
  return {
    templates: templatesOf(ids),
    choose: (id: string, on: boolean) =>
      setAttack([...ids.filter((other) => other !== id), ...(on ? [id] : [])].join()),
    target,
    setTarget,
    trust,
    setTrust,
  };
}
