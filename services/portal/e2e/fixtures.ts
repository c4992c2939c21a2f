import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type BrowserContext, type BrowserContextOptions, type Page } from "@playwright/test";
import { attach, type Member, type Operator, type Stage, type User } from "./stage";

export { expect };
export type { Member, Operator, Stage, User };

type Options = BrowserContextOptions & { path?: string };

interface Fixtures {
  stage: Stage;
  /** A page at an origin, in a browser context of its own and with nobody signed in. */
  visitor: (origin: string, options?: Options) => Promise<Page>;
  /** A portal's page, after a real sign-in at the identity provider. */
  portal: (user: User, options?: Options & { at?: Operator }) => Promise<Page>;
  /** A console's page, after following a new link from `ixward console`. */
  memberConsole: (member: Member, options?: Options) => Promise<Page>;
  /** Keeps a screenshot in the folder `screens`, and fails the test if axe finds a serious issue. */
  inspect: (page: Page, name: string) => Promise<void>;
  /** Lets pages log errors that match. Any other error, and any breach of the CSP, fails the test. */
  tolerate: (pattern: RegExp) => void;
  tolerated: RegExp[];
}

/** Takes a page that shows the portal's sign-in button through the lab's identity provider, and back. */
export async function signIn(page: Page, email: string) {
  const { origin } = new URL(page.url());
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("button", { name: email, exact: true }).click();
  await page.waitForURL((url) => url.origin === origin && url.pathname !== "/callback");
  await page.waitForFunction(() => sessionStorage.getItem("ixward.tokens"));
}

function reportBreaches() {
  addEventListener("securitypolicyviolation", ({ effectiveDirective, blockedURI }) => {
    console.error(`CSP: ${effectiveDirective} refuses ${blockedURI}`);
  });
}

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from the pattern
  stage: async ({}, use) => {
    const stage = attach();
    await use(stage);
    await stage.restore();
  },

  // eslint-disable-next-line no-empty-pattern -- as above
  tolerated: ({}, use) => use([]),
  tolerate: ({ tolerated }, use) => use((pattern) => void tolerated.push(pattern)),

  visitor: async ({ browser, tolerated }, use, info) => {
    const contexts: BrowserContext[] = [];
    const errors: string[] = [];
    await use(async (origin, { path = "/", ...options } = {}) => {
      const context = await browser.newContext({ baseURL: origin, ...options });
      contexts.push(context);
      context.on("weberror", (uncaught) => errors.push(String(uncaught.error())));
      context.on("console", (message) => {
        if (message.type() === "error") errors.push(`${message.text()} (${message.location().url})`);
      });
      await context.addInitScript(reportBreaches);
      const page = await context.newPage();
      await page.goto(path);
      return page;
    });

    const unexpected = errors.filter((error) => !tolerated.some((pattern) => pattern.test(error)));
    if (info.status !== info.expectedStatus) {
      for (const [index, page] of contexts.flatMap((context) => context.pages()).entries()) {
        await page.screenshot({ path: info.outputPath(`failure-${index}.png`), fullPage: true }).catch(() => undefined);
      }
    }
    await Promise.all(contexts.map((context) => context.close()));
    expect(unexpected, "errors in the browser's console").toEqual([]);
  },

  portal: ({ stage, visitor }, use) =>
    use(async (user, { at = "exchange", ...options } = {}) => {
      const page = await visitor(stage.portals[at], options);
      await signIn(page, stage.users[user]);
      return page;
    }),

  memberConsole: ({ stage, visitor }, use) =>
    use(async (member, { path = "/", ...options } = {}) => {
      const { hash } = new URL(await stage.asMember(member, "console"));
      const page = await visitor(stage.members[member].console, { path: path + hash, ...options });
      await page.locator("main#content").waitFor();
      return page;
    }),

  // eslint-disable-next-line no-empty-pattern -- as above
  inspect: ({}, use, { project }) =>
    use(async (page, name) => {
      await page.screenshot({ path: join(project.outputDir, "screens", `${name}.png`), fullPage: true });
      // The other mode opens a second page for every check, to reach into frames, of which these pages have none.
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      const serious = violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ help, nodes }) =>
          nodes.map(({ html, failureSummary = "" }) => `${help}: ${html} ${failureSummary}`),
        );
      expect.soft(serious, `what axe finds on ${name}`).toEqual([]);
    }),
});
