import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, test } from "../fixtures";
import { button, follow, rows, submit, title } from "./locators";

const ASN = "AS64505";
const ADDRESS = "192.0.2.6";
const NAME = `<img src=x onerror="alert(1)"> & <b>Rowan</b>`;

test.afterEach(async ({ stage }) => {
  // How far the test came decides which operators still have the member.
  await Promise.allSettled(
    (["exchange", "partner"] as const).map((at) => stage.asOperator(at, "member", "remove", ASN)),
  );
});

async function addAndInvite(page: Page) {
  await submit(page, "Add member", { "AS number": ASN.toLowerCase(), Name: NAME }, "Add");
  await expect(title(page)).toHaveText(`${ASN} ${NAME}`);
  await submit(page, "Add port", { Addresses: `${ADDRESS}, 2001:DB8::6`, "MAC addresses": "00-00-5E-00-53-06" }, "Add");
  await expect(rows(page, "Ports")).toHaveText([/2001:db8::6.*00:00:5e:00:53:06.*Not enrolled/]);
  const dialog = await submit(page, `Token for ${ADDRESS}`, {}, "Make token");
  const read = (name: string) => dialog.getByRole("group", { name }).locator("pre").innerText();
  return { token: await read("Token"), command: await read("Command") };
}

test("a member is enrolled from the form to Listed, and its name stays text", async ({ stage, portal, inspect }) => {
  const page = await portal("admin", { path: "/members" });
  const partner = await portal("admin", { at: "partner", path: "/members" });

  const twice = await submit(page, "Add member", { "AS number": "64501", Name: "Another" }, "Add");
  await expect(twice.getByRole("alert")).toContainText("AS64501 is already a member, named Alder");
  await inspect(page, "portal-add-member");
  await button(twice, "Cancel").click();

  const invitations = { exchange: await addAndInvite(page), partner: await addAndInvite(partner) };
  await inspect(page, "portal-token");
  for (const one of [page, partner]) await button(one, "Done").click();
  for (const [at, { token }] of Object.entries(invitations)) await writeFile(join(stage.cwd, `${at}.token`), token);
  const { exchange: ours, partner: theirs } = stage.registries;
  const command = invitations.exchange.command.replace("PARTNER_HOST:PORT", theirs.endpoint);
  const section = await stage.shell(`${command} --exchange-ca '${ours.ca}' --partner-ca '${theirs.ca}'`);
  expect(section).toContain("exchange-key:");
  for (const one of [page, partner])
    await expect(rows(one, "Ports").getByText("Listed", { exact: true })).toBeVisible();

  await follow(page, "Audit log", "Member");
  await expect(rows(page, "Audit events", "token.create").first()).toContainText(stage.users.admin);
  await expect(rows(page, "Audit events", "port.enrol").first()).toContainText(ADDRESS);
  for (const [link, table] of [
    ["Audit log", "Audit events"],
    ["Sessions", "Sessions"],
    ["Members", "Members"],
  ] as const) {
    await follow(page, link);
    await expect(rows(page, table, "<b>Rowan</b>").first()).toContainText(ASN);
    await expect(page.locator("main img, main b")).toHaveCount(0);
  }

  await submit(partner, `Remove ${ASN}`, { [`Type ${ASN} to confirm`]: ASN }, "Remove member");
  await expect(rows(partner, "Members")).toHaveCount(Object.keys(stage.members).length);
  await follow(page, "Disputes");
  await expect(rows(page, "Disputes", ASN).first()).toContainText("One operator only");
});
