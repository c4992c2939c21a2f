import { expect, test } from "../fixtures";
import { MARKUP, row } from "./shared";

test("SplitBox rules are checked, costed and applied, and HTML stays text", async ({ memberConsole, inspect }) => {
  const page = await memberConsole("birch", { path: "/splitbox" });
  await expect(row(page, "Rules in force", "web")).toContainText(/pass[1-9]/);
  await inspect(page, "console-splitbox");

  const editor = page.getByRole("textbox", { name: "SplitBox rules" });
  const apply = page.getByRole("button", { name: "Apply" });
  await page.getByRole("link", { name: "Edit the rules" }).click();
  const original = await editor.inputValue();
  const rule = (port: string) => `  - {name: "${MARKUP}", protocol: tcp, destination-port: ${port}, action: pass}\n`;
  const withRule = (port: string) => original.replace("rules:\n", `rules:\n${rule(port)}`);

  await editor.fill(withRule("90-80"));
  await expect(page.getByRole("alert")).toContainText("runs backwards");
  await expect(apply).toBeDisabled();
  await page.getByRole("button", { name: /^Line/ }).click();
  const selected = await editor.evaluate((it: HTMLTextAreaElement) =>
    it.value.slice(it.selectionStart, it.selectionEnd),
  );
  expect(selected).toBe(rule("90-80").trimEnd());

  await editor.fill(withRule("80"));
  await expect(page.getByText(/The cost of 3 rules is [1-9]\d* masks and [1-9]\d* rows/)).toBeVisible();
  await inspect(page, "console-splitbox-rules");
  await apply.click();
  // The new rule comes first, so it takes the web traffic.
  await expect(row(page, "Rules in force", MARKUP)).toContainText(/pass[1-9]/);
  await expect(page.locator("#planted")).toHaveCount(0);

  await page.getByRole("link", { name: "Edit the rules" }).click();
  await editor.fill(original);
  await apply.click();
  await expect(row(page, "Rules in force", /./)).toHaveText([/^Rule/, /^web/, /^shop/, /^All else/]);
});
