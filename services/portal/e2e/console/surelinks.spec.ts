import { expect, test } from "../fixtures";
import { DARK, row } from "./shared";

test("a member sees a surelink fail over", async ({ stage, memberConsole, inspect }) => {
  const page = await memberConsole("alder", { path: "/surelinks", ...DARK });
  const path = (name: string) => row(page, "Paths to AS64502", name);
  await expect(path("transit")).toContainText(/(Healthy|Unknown|Recovering)[1-9]/);
  await inspect(page, "console-surelinks");
  await page.getByRole("link", { name: "History of AS64502" }).click();
  const loss = page.getByRole("figure").filter({ has: page.getByRole("img", { name: "Loss to the peer" }) });
  await expect(loss).toContainText("transit 0%");

  await stage.order("drop");
  await expect(page.getByRole("alert").filter({ hasText: /Failed over from transit to .*fabric/ })).toBeVisible();
  await expect(path("transit")).toContainText("Avoided0%");
  await expect(path("fabric")).toContainText(/[a-z]([5-9]\d|100)%/);
  await expect(loss).toContainText(/transit [1-9]\d/);
  await expect(row(page, "Alarms and verdicts", /transit.*Failed over/).first()).toBeVisible();
  await expect(row(page, "Alarms and verdicts", /transit.*Alarm.*lost/).first()).toBeVisible();
  await inspect(page, "console-surelink");
});
