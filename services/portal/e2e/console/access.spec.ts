import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, test } from "../fixtures";

test("a link signs in once, and keeps a shared address", async ({ stage, visitor, inspect }) => {
  const link = (await stage.asMember("alder", "console")).trim();
  const page = await visitor(stage.members.alder.console, { path: "/routes?view=filtered" });
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await inspect(page, "console-sign-in");
  await page.getByLabel("paste the link").fill(link);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("button", { name: "Filtered" })).toHaveAttribute("aria-pressed", "true");

  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await page.goto(link);
  await expect(page.getByRole("alert")).toContainText("has been used");
  expect(page.url()).not.toContain("#");
});

test("another origin cannot drive the console, even with its token", async ({ stage, memberConsole, tolerate }) => {
  tolerate(/CORS policy|net::ERR_|status of 40\d|frame-ancestors|X-Frame-Options/);
  const origin = stage.members.alder.console;
  const page = await memberConsole("alder");
  const token = await page.evaluate(() => localStorage.getItem("ixward.console.token"));
  const request = { url: `${origin}/ixward.agent.v1.ConsoleService/CloseSession`, token: token ?? "" };
  const signOut = async ({ url, token, mode }: typeof request & { mode: RequestMode }) => {
    const headers = { "content-type": "application/grpc-web+proto", authorization: `Bearer ${token}` };
    return fetch(url, { method: "POST", mode, headers, body: new Uint8Array(5) }).then(
      ({ status }) => status,
      () => 0,
    );
  };

  const server = createServer((_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<link rel="icon" href="data:,"><iframe src="${origin}"></iframe>`);
  }).listen(0, "127.0.0.1");
  try {
    await once(server, "listening");
    const other = await page.context().newPage();
    await other.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    expect(other.frames().map((frame) => frame.url())).not.toContain(`${origin}/`);
    for (const mode of ["cors", "no-cors"] as const)
      expect(await other.evaluate(signOut, { ...request, mode })).toBe(0);
    await other.close();
  } finally {
    server.closeAllConnections();
    server.close();
  }
  await page.reload();
  await expect(page.getByRole("heading", { name: "Route servers" })).toBeVisible();

  // The same request from the console's own origin does end the session.
  expect(await page.evaluate(signOut, { ...request, mode: "cors" as const })).toBe(200);
  await expect(page.getByText("Your session has ended.")).toBeVisible();
});

test("in an outage the last data stays, under a warning", async ({ memberConsole, inspect, tolerate }) => {
  tolerate(/net::ERR_INTERNET_DISCONNECTED/);
  const page = await memberConsole("birch");
  await expect(page.getByRole("link", { name: /SplitBox Serving/ })).toBeVisible();
  await expect(page.getByRole("link", { name: /Filtering/ })).toContainText("Simulated");
  await inspect(page, "console-overview");

  await page.context().setOffline(true);
  await expect(page.getByText("What you see may be out of date.")).toBeVisible();
  await expect(page.getByText("Nothing needs your attention")).toBeHidden();
  await page.getByRole("link", { name: "Looking glass" }).click();
  await expect(page.getByRole("alert")).toContainText("Cannot reach the agent");
  await inspect(page, "console-outage");
  await page.context().setOffline(false);
  await page.getByRole("button", { name: "Best" }).click();
  await expect(page.getByRole("table", { name: "Routes" })).toBeVisible();
});
