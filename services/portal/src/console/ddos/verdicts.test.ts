import { create } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { AuditOutcome, AuditSchema } from "../../gen/ixward/agent/v1/audit_pb";
import { violatedFirst } from "./verdicts";

test("audits that found a violation come first, and the rest keep their order", () => {
  const audits = [AuditOutcome.VERIFIED, AuditOutcome.UNVERIFIED, AuditOutcome.VIOLATED].map((outcome) =>
    create(AuditSchema, { kept: [{ outcome }] }),
  );
  expect(violatedFirst(audits)).toEqual([audits[2], audits[0], audits[1]]);
});
