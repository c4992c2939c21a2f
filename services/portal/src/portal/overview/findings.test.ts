import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { GetFilterFleetResponseSchema, GetFleetStatusResponseSchema } from "../../gen/ixward/registry/v1/fleet_pb";
import { GetStatusResponseSchema } from "../../gen/ixward/registry/v1/publication_pb";
import { ListSessionsResponseSchema } from "../../gen/ixward/registry/v1/session_pb";
import { fleetFindings, registryFindings, sessionFindings, worstFirst, type Finding } from "./findings";

const DAY = 86400n;
const titles = (findings: Finding[]) => worstFirst(findings).map(({ title }) => title);

test("the directory's expiry is judged by the registry's clock", () => {
  const expiringIn = (days: bigint) => {
    const times = { time: 100n * DAY, directoryExpires: (100n + days) * DAY };
    const status = { database: { ok: true }, peer: { ok: true }, directoryVersion: 3n, ...times };
    return titles(registryFindings(create(GetStatusResponseSchema, status), "partner"));
  };
  expect(expiringIn(13n)).toEqual([]);
  expect(expiringIn(3n)).toEqual(["The directory expires in 3 days"]);
  expect(expiringIn(-1n)).toEqual(["The directory has expired"]);
});

test("a registry without a directory is not said to have an expired one", () => {
  const status = create(GetStatusResponseSchema, { database: { ok: true }, time: DAY, disputes: 1 });
  expect(titles(registryFindings(status, "partner"))).toEqual([
    "Co-signing with the partner fails",
    "There is no directory",
    "The operators differ on 1 record",
  ]);
});

test("ports are not blamed for a failed server", () => {
  const withServer = (paired: boolean) => {
    const servers = [{ pair: 1, reporting: true, paired, complete: paired }];
    return titles(sessionFindings(create(ListSessionsResponseSchema, { servers, totalPorts: 5, establishedPorts: 3 })));
  };
  expect(withServer(true)).toEqual(["2 ports lack a session"]);
  expect(withServer(false)).toEqual(["The route server of pair 1 is unpaired"]);
});

test("placement is missed only where there is a fleet", () => {
  const of = (fleet: object | undefined, live: MessageInitShape<typeof GetFleetStatusResponseSchema>) =>
    titles(fleetFindings(create(GetFilterFleetResponseSchema, { fleet }), create(GetFleetStatusResponseSchema, live)));
  expect(of(undefined, {})).toEqual([]);
  expect(of({}, {})).toEqual(["Placement is not reporting"]);
  expect(of({}, { status: { instances: [{}] } })).toEqual([]);
  expect(of({}, { status: { instances: [{ avoidedBy: 2 }] }, violatedContracts: 1 })).toEqual([
    "1 contract has a violation",
    "Members avoid 1 filter instance",
  ]);
});
