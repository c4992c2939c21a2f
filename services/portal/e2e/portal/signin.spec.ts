import { expect, signIn, test } from "../fixtures";
import { button, rows, title } from "./locators";
import { outcome, registryOf } from "./registry";

test("a shared link survives signing in, and signing out ends the session", async ({ stage, visitor, inspect }) => {
  const path = "/members?q=birch";
  const page = await visitor(stage.portals.exchange, { path });
  await expect(title(page)).toHaveText("Sign in");
  await inspect(page, "portal-sign-in");

  await signIn(page, stage.users.admin);
  await expect(page).toHaveURL(path);
  await expect(page.getByRole("searchbox")).toHaveValue("birch");
  await expect(rows(page, "Members")).toHaveText([/AS64502/]);
  await page.reload();
  await expect(rows(page, "Members")).toHaveText([/AS64502/]);

  const listAt = async (origin: string) => outcome((await registryOf(page, origin)).listMembers({}));
  expect(await listAt(stage.portals.exchange)).toBe("OK");
  expect(await listAt(stage.portals.partner)).toBe("Unauthenticated");

  await button(page, "Sign out").click();
  await expect(title(page)).toHaveText("Sign in");
  await page.goto(path);
  await expect(title(page)).toHaveText("Sign in");
  expect(await listAt(stage.portals.exchange)).toBe("Unauthenticated");
});

test("someone whom only the identity provider knows gets nothing", async ({ stage, portal, inspect }) => {
  const page = await portal("stranger");
  await expect(title(page)).toHaveText("You have no access yet");
  await expect(page.getByRole("main")).toContainText(stage.users.stranger);
  await inspect(page, "portal-no-access");
  const registry = await registryOf(page);
  expect(await outcome(registry.listMembers({}))).toBe("PermissionDenied");
});
