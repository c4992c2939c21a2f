import type { Page } from "@playwright/test";
import { expect, test } from "../fixtures";
import { button, rows, title } from "./locators";
import { registryOf } from "./registry";

/** More than a page of them. */
const ASNS = Array.from({ length: 52 }, (_, index) => 4_200_000_001 + index);

function member(asnum: number, index: number, state = "active") {
  const vlan = { vlan_id: 1, ipv6: { address: `2001:db8::1:${index + 1}` } };
  return { asnum, name: `Spruce ${index + 1}`, connection_list: [{ ixp_id: 1, state, vlan_list: [vlan] }] };
}

async function preview(page: Page, members: object[] | undefined) {
  const text = JSON.stringify({ version: "1.0", ixp_list: [{ ixp_id: 1 }], member_list: members });
  const file = { name: "members.json", mimeType: "application/json", buffer: Buffer.from(`\uFEFF${text}`) };
  await page.getByLabel("IX-F export").setInputFiles(file);
  await button(page, "Preview").click();
}

test("an IX-F export is previewed, applied, and paged through", async ({ stage, portal, inspect }) => {
  const page = await portal("admin", { path: "/import" });
  const registry = await registryOf(page);
  const imported = async () => (await registry.listMembers({ search: "spruce" })).members;
  const members = [...ASNS.map((asn, index) => member(asn, index)), member(64508, 99, "decommissioned")];
  try {
    await preview(page, undefined);
    await expect(page.getByRole("alert")).toContainText("it has no member_list");
    await inspect(page, "portal-import");

    await page.getByLabel("Remove what the file lacks").check();
    await preview(page, members);
    await expect(rows(page, "Changes").first()).toContainText("Remove");
    await expect(page.getByText(`This removes ${Object.keys(stage.members).length} enrolled ports`)).toBeVisible();
    await expect(rows(page, "Warnings", "AS64508")).toContainText("decommissioned");
    await inspect(page, "portal-import-preview");
    expect(await imported()).toEqual([]);

    await button(page, "Back").click();
    await page.getByLabel("Remove what the file lacks").uncheck();
    await button(page, "Preview").click();
    await expect(rows(page, "Changes").first()).toHaveText(/^Add.*Spruce 1/);
    await button(page, `Apply ${2 * ASNS.length} changes`).click();
    await expect(title(page)).toHaveText("Members");

    await page.getByRole("searchbox").fill("SPRUCE");
    await expect(page.getByText("1–50 of 52")).toBeVisible();
    await button(page, "Next").click();
    await expect(rows(page, "Members")).toHaveText([/Spruce 51/, /Spruce 52/]);
    await page.reload();
    await expect(rows(page, "Members")).toHaveText([/Spruce 51/, /Spruce 52/]);
    await button(page, "Previous").click();
    await expect(rows(page, "Members")).toHaveCount(50);
  } finally {
    for (const { asn } of await imported()) await registry.deleteMember({ asn });
  }
});
