import { Code, ConnectError } from "@connectrpc/connect";
import { expect, test } from "vitest";
import { explain, sentence } from "./errors";

test("a server's refusal keeps its words", () => {
  expect(explain(new ConnectError("the port is unknown", Code.NotFound), "the registry")).toEqual({
    title: "Not found",
    detail: "The port is unknown.",
    passing: false,
  });
  expect(explain(new ConnectError("the database is down", Code.Unavailable), "the registry")).toMatchObject({
    detail: "The database is down.",
    passing: true,
  });
});

test.each([
  ConnectError.from(new TypeError("Failed to fetch")),
  new ConnectError("no healthy upstream", Code.Unavailable),
  new ConnectError("HTTP 502", Code.Unavailable),
])("%s is an outage", (error) => {
  expect(explain(error, "the agent")).toMatchObject({ title: "Cannot reach the agent", passing: true });
});

test("the proxy's rate limit is named, and passes", () => {
  expect(explain(new ConnectError("local_rate_limited", Code.Unavailable), "the registry")).toMatchObject({
    title: "Too many calls from your address",
    passing: true,
  });
});

test("a name at the start of a clause keeps its case", () => {
  expect(sentence("noc@example.net is not a user")).toBe("noc@example.net is not a user.");
  expect(sentence("rules.yaml: line 3")).toBe("rules.yaml: line 3.");
});
