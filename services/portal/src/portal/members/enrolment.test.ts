import { expect, test } from "vitest";
import { addressedToken, enrolCommand } from "./enrolment";

test("each operator fills in its own half of the command", () => {
  const command = enrolCommand({ role: "partner", registry: "[2001:db8::1]:443" });
  expect(command).toContain("--exchange EXCHANGE_HOST:PORT --exchange-token-file exchange.token");
  expect(command).toContain("--partner '[2001:db8::1]:443' --partner-token-file partner.token");
});

test("a token names its registry's host, without port or brackets", () => {
  expect(addressedToken("t", { registry: "registry.example:443" })).toBe("t@registry.example");
  expect(addressedToken("t", { registry: "[2001:db8::1]:443" })).toBe("t@2001:db8::1");
});
