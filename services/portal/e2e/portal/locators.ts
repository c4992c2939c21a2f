import type { Locator, Page } from "@playwright/test";
import { expect } from "../fixtures";

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });

export const title = (page: Page) => page.getByRole("heading", { level: 1 });

/** The rows of a table's body, or those of them with some text. */
export const rows = (page: Page, table: string, hasText?: string) =>
  page.getByRole("table", { name: table, exact: true }).locator("tbody tr").filter({ hasText });

export const navigation = (page: Page) => page.getByRole("navigation", { name: "Main" }).getByRole("link");

export const follow = (page: Page, name: string, within: "Main" | "Member" = "Main") =>
  page.getByRole("navigation", { name: within }).getByRole("link", { name, exact: true }).click();

/** Opens a dialog by its button, fills its fields by their labels, and submits it. */
export async function submit(page: Page, opener: string, fields: Record<string, string>, action: string) {
  await button(page, opener).click();
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(value);
  await button(dialog, action).click();
  return dialog;
}

export async function settled(page: Page) {
  await expect(title(page)).toBeVisible();
  await expect(page.locator("[aria-busy=true]")).toHaveCount(0);
}
