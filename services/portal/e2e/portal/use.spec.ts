import { expect, test } from "../fixtures";
import { button, follow, rows, title } from "./locators";

test("the keyboard alone searches, opens a member and leaves a dialog", async ({ portal }) => {
  const page = await portal("admin", { path: "/members" });
  await expect(rows(page, "Members").first()).toBeVisible();
  await page.keyboard.press("Tab");
  await expect(page.getByRole("link", { name: "Skip to the content" })).toBeFocused();
  await page.keyboard.press("/");
  await page.keyboard.type("as64503");
  await expect(rows(page, "Members")).toHaveText([/Cedar/]);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect(title(page)).toHaveText("AS64503 Cedar");
  await expect(title(page)).toBeFocused();

  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page.getByRole("dialog").getByLabel("Name")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(button(page, "Edit")).toBeFocused();
});

test("an outage keeps the last data under a warning, and pages recover", async ({ portal, inspect, tolerate }) => {
  tolerate(/ERR_CONNECTION_REFUSED/);
  const page = await portal("reader", { path: "/members" });
  await expect(rows(page, "Members", "Alder")).toBeVisible();

  const calls = "**/ixward.registry.v1.RegistryService/*";
  await page.route(calls, (route) => route.abort("connectionrefused"));
  await follow(page, "Quotas");
  await expect(page.getByRole("alert")).toContainText("Cannot reach the registry");
  await follow(page, "Members");
  await expect(page.getByText("What you see may be out of date.")).toBeVisible();
  await expect(rows(page, "Members", "Alder")).toBeVisible();
  await inspect(page, "portal-outage");

  await page.unroute(calls);
  await follow(page, "Quotas");
  await expect(rows(page, "Quotas", "Default")).toBeVisible();
});
