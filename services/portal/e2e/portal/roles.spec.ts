import { Role } from "../../src/gen/ixward/registry/v1/access_pb";
import { expect, test } from "../fixtures";
import { button, follow, rows, submit, title } from "./locators";
import { outcome, registryOf } from "./registry";

test("a member cannot reach another's data by changing an address or an id", async ({ stage, portal, inspect }) => {
  const { alder, birch } = stage.members;
  const [birchs, page] = [await registryOf(await portal("birch")), await portal("alder")];
  await expect(title(page)).toHaveText(`AS${alder.asn} Alder`);
  const { contracts } = await birchs.listContracts({});
  expect(contracts.map(({ record }) => record?.prefix)).toContain(birch.prefix);
  const number = contracts[0]?.number ?? 0n;

  for (const [path, refusal] of [
    [`/contracts/${String(number)}`, "There is no contract"],
    ["/fleet", "There is nothing at this address"],
    [`/members/${birch.asn}/audit`, "You do not have access to this"],
  ] as const) {
    await page.goto(path);
    await expect(page.getByRole("main")).toContainText(refusal);
    await expect(page.getByRole("main")).not.toContainText(birch.name);
    await expect(page.getByRole("main")).not.toContainText(birch.prefix);
  }
  await inspect(page, "portal-refusal");

  const alders = await registryOf(page);
  const { asn, address } = birch;
  const reads = (registry: typeof alders) => ({
    getMember: registry.getMember({ asn }),
    getPort: registry.getPort({ address }),
    getContract: registry.getContract({ number }),
    listPorts: registry.listPorts({ asn }),
    listPrefixes: registry.listPrefixes({ asn }),
    listSessions: registry.listSessions({ asn }),
    listRefusedRoutes: registry.listRefusedRoutes({ asn }),
    listContracts: registry.listContracts({ asn }),
    listPathHealth: registry.listPathHealth({ asn }),
    listUsers: registry.listUsers({ asn }),
    listAuditEvents: registry.listAuditEvents({ asn }),
  });
  const expectAll = (calls: Record<string, Promise<unknown>>, expected: RegExp) =>
    Promise.all(Object.entries(calls).map(async ([name, call]) => expect(await outcome(call), name).toMatch(expected)));
  await expectAll(reads(birchs), /^OK$/);
  await expectAll(
    {
      ...reads(alders),
      getFleetStatus: alders.getFleetStatus({}),
      createToken: alders.createToken({ address }),
      revokeKey: alders.revokeKey({ target: { case: "address", value: address } }),
      stopContract: alders.stopContract({ number, reason: "Not mine" }),
      deletePathHealth: alders.deletePathHealth({ asn }),
      deleteUser: alders.deleteUser({ email: stage.users.birch }),
      joinBirch: alders.putUser({ user: { email: stage.users.alder, role: Role.MEMBER_ADMIN, asns: [asn] } }),
      joinStaff: alders.putUser({ user: { email: stage.users.alder, role: Role.OPERATOR_ADMIN } }),
    },
    /^(PermissionDenied|NotFound)$/,
  );

  // Lists that name no member hold the caller's alone, although Birch has a contract and Hazel a refused prefix.
  const whose = [
    ...(await alders.listMembers({})).members,
    ...(await alders.listPorts({})).ports,
    ...(await alders.listSessions({})).ports,
    ...(await alders.listRefusedRoutes({})).routes,
    ...(await alders.listDisputes({})).disputes,
    ...(await alders.listAuditEvents({})).events,
    ...(await alders.listPathHealth({})).records,
    ...(await alders.listContracts({ ended: true })).contracts.flatMap(({ record }) => record ?? []),
    ...(await alders.listUsers({})).users.flatMap(({ asns }) => asns.map((asn) => ({ asn }))),
  ];
  expect(new Set(whose.map(({ asn }) => asn))).toEqual(new Set([alder.asn]));
  expect((await alders.listMembers({ search: birch.name })).total).toBe(0);
});

test("a member's admin adds and removes a colleague", async ({ stage, portal }) => {
  const colleague = "peering@alder.example";
  const page = await portal("alder", { path: "/users" });
  await submit(page, "Add user", { "Email address or public key": colleague }, "Add");
  await expect(rows(page, "Users", colleague)).toContainText("AS64501");
  await submit(page, `Remove ${colleague}`, {}, "Remove user");
  await expect(rows(page, "Users")).toHaveText([new RegExp(stage.users.alder)]);
  await follow(page, "Audit log");
  await expect(rows(page, "Audit events", colleague).first()).toContainText("user.remove");
});

test("read-only staff are offered no change, and are refused one", async ({ stage, portal }) => {
  const { asn, address } = stage.members.birch;
  const page = await portal("reader", { path: `/members/${asn}` });
  await expect(rows(page, "Ports")).toContainText("Listed");
  await expect(page.getByRole("main").locator("button[aria-haspopup]")).toHaveCount(0);
  await expect(button(page, "Copy the key")).toBeVisible();
  expect(await outcome((await registryOf(page)).createToken({ address }))).toBe("PermissionDenied");
});
