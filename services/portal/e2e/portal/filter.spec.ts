import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "../fixtures";
import { follow, rows, submit, title } from "./locators";

const REASON = "<i>See</i> ticket 4711";

test.afterEach(({ stage }) => stage.asMember("hazel", "filter", "stop", "--all").catch(() => undefined));

test("staff see a contract placed and violated, and stop it", async ({ stage, portal, inspect }) => {
  const { asn, prefix } = stage.members.hazel;
  const rule = { destination: prefix, protocol: "udp", "source-port": 53, action: "drop" };
  await writeFile(join(stage.cwd, "rules.json"), JSON.stringify({ rules: [rule] }));
  await stage.order("flood", "hazel", "dns");
  await stage.order("cheat", "hazel");
  const [page] = await Promise.all([
    portal("admin", { path: "/fleet" }),
    stage.asMember("hazel", "filter", "apply", "rules.json", "--for", "10m"),
  ]);

  await expect(rows(page, "Instances")).toHaveText([/Live.*Simulated/]);
  await expect(rows(page, "Slices", prefix)).toContainText(`AS${asn}`);
  await page.getByRole("link", { name: prefix }).click();
  await expect(rows(page, "Contracts")).toHaveText([/Active.*Simulated.*violated/]);
  await follow(page, "Overview");
  await expect(page.getByRole("region", { name: "Needs attention" })).toContainText("a violation");
  await page.goBack();

  await page.getByRole("link", { name: prefix }).click();
  await expect(title(page)).toHaveText(prefix);
  await expect(page.getByText("Simulated", { exact: true })).toBeVisible();
  await expect(rows(page, "Violations").first().getByRole("cell").nth(1)).toHaveText(/^[1-9]/);

  await submit(page, "Stop", { Reason: REASON }, "Stop contract");
  await expect(page.getByText(REASON)).toBeVisible();
  await inspect(page, "portal-contract-stopped");
  await expect.poll(() => stage.asMember("hazel", "filter", "status")).toContain(REASON);
  await submit(page, "Resume", {}, "Resume contract");
  await expect(page.getByText(REASON)).toBeHidden();

  await follow(page, "Audit log");
  await page.getByRole("searchbox").fill("ticket 4711");
  await expect(rows(page, "Audit events").first()).toContainText("contract.stop");
  await expect(rows(page, "Audit events").first()).toContainText(stage.users.admin);
});
