import type { Page } from "@playwright/test";

export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

export const DARK = { colorScheme: "dark" } as const;

/** If a page took it for HTML, it would have an element with this id, and an error in its console. */
export const MARKUP = "<img id=planted src=x onerror=alert(1)>";

export const row = (page: Page, table: string, text: string | RegExp) =>
  page.getByRole("table", { name: table, exact: true }).getByRole("row").filter({ hasText: text });

export const follow = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Main" }).getByRole("link", { name }).click();

export const overflow = (page: Page) =>
  page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
