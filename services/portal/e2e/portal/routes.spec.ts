import { expect, test } from "../fixtures";
import { follow, rows } from "./locators";

const STRAY = "3fff:bad::/48";

test("staff find a refused prefix and its reason from the sessions", async ({ stage, portal }) => {
  const page = await portal("reader", { path: "/sessions" });
  const { hazel } = stage.members;
  await expect(rows(page, "Route servers").getByText("Up", { exact: true })).toBeVisible();
  await expect(rows(page, "Sessions", "Established")).toHaveCount(Object.keys(stage.members).length);
  await page.getByRole("button", { name: "Not established" }).click();
  await expect(page.getByText("Every session is established")).toBeVisible();

  await page.goto(`/sessions?q=${hazel.address}`);
  await expect(rows(page, "Sessions")).toHaveText([/Hazel/]);
  await page.getByRole("link", { name: `1 refused from ${hazel.address}` }).click();
  await expect(rows(page, "Refused prefixes", STRAY)).toContainText(/irr-prefix.*both operators authorise/);

  await follow(page, "Refused prefixes");
  await page.getByRole("searchbox").fill("3fff:bad::1");
  await expect(page).toHaveURL(/q=3fff/);
  await expect(rows(page, "Refused prefixes", STRAY)).toContainText(`AS${hazel.asn}`);
  await page.getByLabel("Reason").selectOption("rpki-invalid");
  await expect(page.getByText("No refused prefix matches")).toBeVisible();
});
