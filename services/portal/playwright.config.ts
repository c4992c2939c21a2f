import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

/** The system's own, so that nothing is downloaded for the tests. */
function chromium() {
  try {
    return execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  } catch {
    throw new Error("chromium is not in PATH; `.ci/install browser` installs it");
  }
}

const DASHBOARDS = "dashboards/*.spec.ts";
const SUITE = [
  { name: "pages", testIgnore: DASHBOARDS },
  // Last, so that the others have given Prometheus something to show.
  { name: "dashboards", testMatch: DASHBOARDS },
];

export default defineConfig({
  testDir: "e2e",
  globalSetup: "./e2e/start.ts",
  // All tests share one lab, and give it orders.
  workers: 1,
  forbidOnly: !process.env.IXWARD_STAGE,
  // Generous, because a loaded machine is not a failure.
  timeout: 180_000,
  expect: { timeout: 45_000 },
  reporter: "list",
  use: {
    launchOptions: { executablePath: chromium() },
    viewport: { width: 1280, height: 800 },
    // The lab signs its own certificates.
    ignoreHTTPSErrors: true,
    locale: "en-GB",
    timezoneId: "UTC",
    contextOptions: { reducedMotion: "reduce" },
    actionTimeout: 45_000,
  },
  projects: process.env.IXWARD_PICTURE ? [{ name: "picture", testMatch: "picture.ts" }] : SUITE,
});
