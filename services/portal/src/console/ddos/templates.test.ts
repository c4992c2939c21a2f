import { expect, test } from "vitest";
import { ruleFile, TEMPLATES, templatesOf } from "./templates";

test("every rule of every template is aimed at the target", () => {
  const file = ruleFile(TEMPLATES, "203.0.113.7", ["198.51.100.0/24"]);
  const [head, ...rules] = file.split(/^ {2}- /m);
  expect(head).toBe("rules:\n");
  expect(rules).toHaveLength(8);
  for (const rule of rules) expect(rule.match(/destination: .*/g)).toEqual(['destination: "203.0.113.7"']);
});

test("trusted sources come first, and rules in force stay as they are", () => {
  const kept = "rules:\n  - protocol: gre\n    action: drop\n";
  expect(ruleFile(templatesOf(["fragments", "unknown"]), "2001:db8::/32", ["::1"], kept)).toBe(`rules:
  - name: Trusted
    source: "::1"
    destination: "2001:db8::/32"
    action: pass
  - protocol: gre
    action: drop
  - name: Fragments
    fragment: any
    destination: "2001:db8::/32"
    action: drop
`);
});

test("a link's target cannot add a rule", () => {
  const file = ruleFile(templatesOf(["ntp"]), '$&"\n  - action: drop', ['"\n    action: drop']);
  expect(file.match(/^ {2}- /gm)).toHaveLength(2);
  expect(file.match(/^ {4}action/gm)).toHaveLength(2);
  expect(file).toContain(String.raw`destination: "$&\"\n  - action: drop"`);
});
