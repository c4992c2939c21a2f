import { resolve } from "node:path";
import { expect, test } from "./fixtures";

const FILE = resolve(import.meta.dirname, "../../../docs/images/console.png");

/** The chart starts when the page opens, so the flood comes and goes while it is watched. */
const QUIET_MS = 15_000;
const FLOODED_MS = 35_000;

test("the README's picture of a flood that is being filtered", async ({ stage, memberConsole }) => {
  const { prefix, target } = stage.members.hazel;
  await stage.order("flood", "hazel", "dns");
  await stage.order("calm", "hazel");
  const page = await memberConsole("hazel", {
    path: `/ddos/review?attack=dns&target=${target}`,
    viewport: { width: 1200, height: 760 },
  });
  await page.getByRole("button", { name: "Start filtering" }).click();
  await expect(page.getByText("Verified by your audit")).toBeVisible();
  await page.waitForTimeout(QUIET_MS);
  await stage.order("flood", "hazel", "dns");
  await page.waitForTimeout(FLOODED_MS);
  await expect(page.getByText("Verified by your audit")).toBeVisible();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: FILE });
  await stage.asMember("hazel", "filter", "stop", prefix);
});
