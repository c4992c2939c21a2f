import { expect, test } from "../fixtures";
import { DARK, follow, MARKUP, row } from "./shared";

test("a member looks up a route by keyboard, and shares the address", async ({ memberConsole, inspect }) => {
  const page = await memberConsole("alder", { path: "/routes" });
  await expect(row(page, "Routes", "198.18.99.0/24")).toContainText("Filtered");
  await inspect(page, "console-routes");

  await page.keyboard.press("/");
  await page.keyboard.insertText("198.18.50.77");
  await expect(row(page, "Routes", "/")).toHaveText([/198\.18\.50\.0\/24.*Best.*AS65550.*65550 65551 64510/]);
  const shared = await page.context().newPage();
  await shared.goto(page.url());
  await expect(row(shared, "Routes", "/")).toHaveText([/198\.18\.50\.0\/24/]);
  await shared.close();

  await page.getByRole("link", { name: "198.18.50.0/24" }).press("Enter");
  await expect(page.getByText("Why it was chosen")).toBeVisible();
  await expect(page.getByText("only-route")).toBeVisible();
  await inspect(page, "console-route");

  await follow(page, "Looking glass");
  await page.getByRole("button", { name: "More conditions" }).click();
  await page.getByLabel("AS path expression").fill("_65551_(");
  await expect(page.getByText("That search is not understood")).toBeVisible();
  await page.getByLabel("AS path expression").fill("_65551_");
  await expect(row(page, "Routes", "198.18.50.0/24")).toBeVisible();
  await expect(row(page, "Routes", "198.18.20.0/24")).toBeHidden();
});

test("a member sees who gets its routes, and why one is refused", async ({ memberConsole, inspect }) => {
  const page = await memberConsole("hazel", { path: "/matrix", ...DARK });
  await expect(page.getByTitle("2001:db8:d::/48 to AS65550: Denied")).toBeVisible();
  await expect(page.getByTitle("2001:db8:d::/48 to AS64501: Allowed")).toBeVisible();
  await expect(page.getByTitle("3fff:bad::/48 to AS64501: Refused")).toBeVisible();
  await inspect(page, "console-matrix");

  const columns = page.getByRole("columnheader");
  await page.getByRole("button", { name: "Exceptions" }).click();
  await expect(columns).toHaveText(["Your route", "All others", /AS65550/, "Reaches"]);
  await page.getByRole("searchbox", { name: "Search peers" }).fill("birch");
  await expect(columns).toHaveText(["Your route", /AS64502/, "Reaches"]);

  await follow(page, "Your routes");
  await expect(row(page, "Your routes", "3fff:bad::/48")).toContainText("Nobody: irr-prefix");
  await inspect(page, "console-announced");
  await page.getByRole("link", { name: "3fff:bad::/48" }).click();
  await expect(page.getByText("Refused by server A and server B")).toBeVisible();
  await expect(page.getByTitle("3fff:bad::/48 to AS64501: Refused")).toBeVisible();
  await inspect(page, "console-announcement");
});

test("an edited import policy filters a route, and its HTML stays text", async ({ memberConsole, inspect }) => {
  const page = await memberConsole("cedar", { path: "/policy" });
  const editor = page.getByRole("textbox", { name: "Import policy" });
  const save = page.getByRole("button", { name: "Save and apply" });
  const original = await editor.inputValue();
  const rule = (neighbour: string) => `${original}  - {name: "${MARKUP}", neighbour: ${neighbour}, action: reject}\n`;

  await editor.fill(rule("192.0.2.300"));
  await expect(page.getByRole("alert")).toContainText(MARKUP);
  await expect(save).toBeDisabled();
  await inspect(page, "console-policy");

  await editor.fill(rule("AS64502"));
  await save.click();
  await expect(page.getByRole("heading", { name: "3 rules in force" })).toBeVisible();
  await page.getByRole("link", { name: "See the filtered routes" }).click();
  await page.getByRole("link", { name: "198.18.20.0/24" }).click();
  await expect(page.getByText("Why it is filtered")).toBeVisible();
  await expect(page.locator("#planted")).toHaveCount(0);

  await page.getByRole("link", { name: `rule 3 (${MARKUP})` }).click();
  await editor.fill(original);
  await save.click();
  await expect(page.getByRole("heading", { name: "2 rules in force" })).toBeVisible();
});
