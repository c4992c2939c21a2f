import { expect, test } from "vitest";
import { InputError } from "../rpc/errors";
import * as parse from "./parse";

test("AS numbers are taken as people type them", () => {
  expect(["64500", "AS64500", " as 64500\r\n", "\uFEFF64500"].map(parse.asn)).toEqual(Array(4).fill(64500));
  expect(parse.asn("4294967295")).toBe(2 ** 32 - 1);
});

test.each(["", "0", "AS", "-1", "1.5", "1e3", "0x10", "4294967296", "64500 64501"])("“%s” is no AS number", (text) => {
  expect(() => parse.asn(text)).toThrow(InputError);
});

test("a comma parts thousands, and is never taken for a decimal point", () => {
  expect(["10,000", "0", " "].map(parse.count)).toEqual([10_000, 0, undefined]);
  expect(["2.5", ".5", ""].map(parse.decimal)).toEqual([2.5, 0.5, undefined]);
  expect(() => parse.count("1,5")).toThrow(InputError);
  expect(() => parse.decimal("1,5")).toThrow(InputError);
});

test("a refused key is not repeated", () => {
  expect(parse.publicKey(`${"A".repeat(43)}=`)).toEqual(new Uint8Array(32));
  expect(() => parse.publicKey("hush")).toThrow(/^(?!.*hush)/);
});

test("mutated input is refused clearly, or fits its field", () => {
  let seed = 1;
  const random = (below: number) => (seed = (seed * 48271) % 0x7fffffff) % below;
  const noise = "0123456789AS,.-+e x\n";
  for (let round = 0; round < 3000; round++) {
    let text = ["AS64500", "4294967295", "10,000", "2.5"][random(4)] ?? "";
    for (let edits = random(3); edits >= 0; edits--) {
      const at = random(text.length + 1);
      text = text.slice(0, at) + noise.charAt(random(noise.length)) + text.slice(at + random(2));
    }
    for (const read of [parse.asn, parse.count, parse.decimal]) {
      let value;
      try {
        value = read(text) ?? 0;
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
        continue;
      }
      expect(read === parse.decimal ? Number.isFinite(value) && value >= 0 : value === value >>> 0, text).toBe(true);
    }
  }
});
