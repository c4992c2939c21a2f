import type { Page } from "@playwright/test";
import { expect, test } from "../fixtures";
import { DARK, follow, MARKUP, overflow, PHONE, row } from "./shared";

const TEMPLATES = ["DNS amplification", "NTP amplification", "memcached amplification", "SYN flood", "Fragments"];
const SOME_RATE = /[1-9][\d.]* k?pps/;

const figure = (page: Page, name: string) => page.locator(".stat").filter({ hasText: name });

test("on a phone, a member stops an attack and sees it verified", async ({ stage, memberConsole, inspect }) => {
  const { prefix, target } = stage.members.alder;
  await stage.order("flood", "alder", "dns");
  const page = await memberConsole("alder", { path: "/ddos", ...PHONE });
  const screen = async (name: string) => {
    expect(await overflow(page), name).toBe(0);
    await inspect(page, name);
  };

  await page.getByText("DNS amplification").tap();
  await page.getByLabel("Address or prefix under attack").fill(target);
  await expect(page.getByRole("button", { name: "Check the filter" })).toBeInViewport();
  await screen("console-ddos-choose");
  await page.getByRole("button", { name: "Check the filter" }).tap();

  await expect(page.getByText(prefix, { exact: true })).toBeVisible();
  await screen("console-ddos-check");
  await page.getByRole("button", { name: "Start filtering" }).tap();

  const progress = page.getByRole("list", { name: "Progress" }).getByRole("listitem");
  await expect(progress).toHaveText([/^AttestedSimulated/, /^Traffic is steered/, /^Verified by your auditSimulated/]);
  await expect(figure(page, "Dropped")).toContainText(SOME_RATE);
  await expect(figure(page, "Passed")).toContainText(SOME_RATE);
  await expect(row(page, "Rules", "DNS amplification").first()).toContainText(/drop[1-9]/);
  await screen("console-ddos-filter");

  // Every other template is added to the rules in force, and one rule is written by hand.
  await page.getByRole("link", { name: "Add an attack" }).tap();
  for (const name of TEMPLATES.slice(1)) await page.getByRole("checkbox", { name }).check();
  await page.getByRole("button", { name: prefix }).tap();
  await screen("console-ddos-new");
  await page.getByRole("button", { name: "Check the filter" }).tap();
  await page.getByText("See or edit the 7 rules", { exact: true }).tap();
  const editor = page.getByRole("textbox", { name: "Filter rules" });
  await editor.fill(`${await editor.inputValue()}  - {name: "${MARKUP}", protocol: gre, action: drop}\n`);
  await page.getByRole("button", { name: "Start filtering" }).tap();
  for (const name of [...TEMPLATES, MARKUP]) await expect(row(page, "Rules", name).first()).toBeVisible();
  await expect(page.locator("#planted")).toHaveCount(0);

  await page.getByRole("button", { name: "Stop filtering" }).tap();
  await page.getByRole("dialog").getByRole("button", { name: "Stop filtering" }).tap();
  await expect(page.getByText("Traffic is returning to the direct path.")).toBeVisible();
  expect(await stage.asMember("alder", "filter", "status")).toContain(`${prefix}: ending`);
});

test("a cheating filter is flagged, with a report to download", async ({ stage, memberConsole, inspect }) => {
  const { prefix, target } = stage.members.cedar;
  await stage.order("flood", "cedar", "ntp");
  const page = await memberConsole("cedar", { path: "/ddos/review?attack=ntp&target=192.0.2.300", ...DARK });
  await expect(page.getByRole("alert")).toContainText("192.0.2.300 cannot be filtered");
  await page.getByRole("link", { name: "Go back and change it" }).click();
  await page.getByLabel("Address or prefix under attack").fill(target);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Start filtering" }).click();
  await expect(figure(page, "Dropped")).toContainText(SOME_RATE);

  await stage.order("cheat", "cedar");
  const accusation = page.getByRole("alert").filter({ hasText: `The filter for ${prefix} was caught cheating` });
  await expect(accusation).toBeInViewport();
  await expect(page.getByText(/at least [\d,]+ packets of [\d,]+ went missing/)).toBeVisible();
  await expect(page.getByText("Verified", { exact: true })).toBeHidden();
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download the signed report" }).click();
  await (await download).saveAs(`${stage.cwd}/report`);
  await stage.asMember("cedar", "filter", "audit", "export", (await download).suggestedFilename().slice(0, -7), "kept");
  await stage.run("cmp", "report", "kept");
  await inspect(page, "console-ddos-violation");

  await follow(page, "Overview");
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  await expect(accusation).toBeVisible();
  await follow(page, "DDoS filter");
  await page.getByRole("link", { name: "Audits" }).click();
  await expect(row(page, `Reports on ${prefix}`, "Violated").first()).toBeVisible();
  await inspect(page, "console-audits");
  await stage.asMember("cedar", "filter", "stop", "--all");
});
