import type { Page } from "@playwright/test";
import { expect, test, type Stage } from "../fixtures";
import { button, follow, navigation, rows, settled, title } from "./locators";
import { overhear, reveals, type Heard } from "./secrets";

const SERVICES = ["Sessions", "Refused prefixes", "Filter fleet", "Contracts", "SplitBox", "Surelinks"];

async function visitEach(page: Page, within: "Main" | "Member", look: (name: string) => Promise<void>) {
  const links = page.getByRole("navigation", { name: within }).getByRole("link");
  await expect(links.first()).toBeVisible();
  for (const name of await links.allInnerTexts()) {
    await follow(page, name, within);
    await expect(links.and(page.locator("[aria-current]"))).toHaveText(name);
    await settled(page);
    await expect(page.locator(".state[role=alert]")).toHaveCount(0);
    if (SERVICES.includes(name)) await expect(page.getByRole("note", { name: "Who can see what" })).toBeVisible();
    await look(name.toLowerCase().replaceAll(" ", "-"));
  }
}

function expectNothingPrivate(stage: Stage, heard: Heard[]) {
  const leaks = heard.flatMap((one) =>
    stage.private.filter((it) => reveals(one, it)).map((it) => `${one.name}: ${it}`),
  );
  expect(leaks).toEqual([]);
}

test("the values that must stay private are in use, and the search finds them at the members", async ({ stage }) => {
  const shown = await Promise.all([
    stage.asMember("alder", "routes", "--all"),
    stage.asMember("birch", "filter", "status"),
    stage.shell(`cat '${stage.folder}'/birch*/*.yaml`),
  ]);
  const text = shown.join("\n");
  expect(stage.private.filter((it) => !reveals({ text, bytes: Buffer.from(text) }, it))).toEqual([]);
});

test("every page works for staff, and no answer has a route's attribute or a rule", async ({
  stage,
  portal,
  inspect,
}) => {
  const page = await portal("admin", { path: "/nowhere" });
  await expect(title(page)).toHaveText("No such page");
  const finish = await overhear(page);
  await visitEach(page, "Main", (name) => inspect(page, `portal-staff-${name}`));

  await button(page, "Dark").click();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  for (const name of ["Overview", "Filter fleet"]) {
    await follow(page, name);
    await settled(page);
    await inspect(page, `portal-staff-dark-${name.toLowerCase().replace(" ", "-")}`);
  }
  await page.getByRole("link", { name: stage.members.birch.prefix }).click();
  await rows(page, "Contracts").getByRole("link", { name: stage.members.birch.prefix }).click();
  await expect(page.getByText("Audits verified")).toBeVisible();
  await inspect(page, "portal-staff-dark-contract");
  await page.getByRole("link", { name: `AS${stage.members.birch.asn}` }).click();
  await visitEach(page, "Member", () => Promise.resolve());

  const heard = await finish();
  expectNothingPrivate(stage, heard);
  // The same search finds what the exchange may know.
  const telling = (value: string) => heard.filter((one) => reveals(one, value)).map(({ name }) => name);
  expect(telling(stage.members.birch.prefix)).toEqual(expect.arrayContaining(["GetContract", "GetFleetStatus"]));
  expect(telling(String(stage.members.hazel.asn))).toContain("ListRefusedRoutes");
});

test("every page works for a member, which is not shown its own secrets either", async ({ stage, portal, inspect }) => {
  const page = await portal("birch", { path: "/nowhere", colorScheme: "dark" });
  await expect(navigation(page).first()).toHaveText("Your networks");
  const finish = await overhear(page);
  await visitEach(page, "Main", () => Promise.resolve());
  await page.goto("/");
  await visitEach(page, "Member", (name) => inspect(page, `portal-member-dark-${name}`));
  const heard = await finish();
  expectNothingPrivate(stage, heard);
  expect(heard.filter((one) => reveals(one, stage.members.birch.prefix)).map(({ name }) => name)).toContain(
    "ListContracts",
  );
});
