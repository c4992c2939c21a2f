import { expect, test } from "vitest";
import { isLoopback, returnAddress } from "./addresses";

const origin = "https://portal.example";

test("a shared link survives signing in", () => {
  expect(returnAddress(`${origin}/members?q=a%20b`, origin)).toBe("/members?q=a%20b");
});

test.each(["https://other.example/", "//other.example", `${origin}//other.example`, "/callback?code=1", "http://"])(
  "signing in does not lead to %s",
  (wanted) => {
    expect(returnAddress(wanted, origin)).toBe("/");
  },
);

test("only loopback may do without TLS", () => {
  const hosts = ["localhost", "127.0.0.1", "[::1]", "localhost.example", "127.0.0.1.example", "192.0.2.1"];
  expect(hosts.filter((host) => isLoopback(new URL(`http://${host}:8080`)))).toEqual(hosts.slice(0, 3));
});
