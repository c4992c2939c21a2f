import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import type { Page } from "@playwright/test";
import { RegistryService } from "../../src/gen/ixward/registry/v1/registry_pb";
import type { Tokens } from "../../src/portal/signin/provider";

const tokenOf = (page: Page) =>
  page.evaluate(() => (JSON.parse(sessionStorage.getItem("ixward.tokens") ?? "{}") as Partial<Tokens>).id);

/** Calls with the page's token, if it has one, through the same Envoy but with any request. */
export async function registryOf(page: Page, origin = new URL(page.url()).origin) {
  const token = await tokenOf(page);
  // The page's context accepts the lab's certificate, which Node's own fetch would not.
  const send: typeof fetch = async (url, init) => {
    const request = new Request(url, init);
    if (token) request.headers.set("authorization", `Bearer ${token}`);
    const options = { headers: Object.fromEntries(request.headers), data: Buffer.from(await request.arrayBuffer()) };
    const response = await page.request.post(request.url, options);
    return new Response(new Uint8Array(await response.body()), {
      status: response.status(),
      headers: response.headers(),
    });
  };
  return createClient(RegistryService, createGrpcWebTransport({ baseUrl: origin, fetch: send }));
}

/** "OK", or the name of the code with which a call fails. */
export const outcome = (call: Promise<unknown>) =>
  call.then(
    () => "OK",
    (error: unknown) => Code[ConnectError.from(error).code],
  );
