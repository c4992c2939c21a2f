import { base64Decode } from "@bufbuild/protobuf/wire";
import { InputError } from "../rpc/errors";

const MAX_UINT32 = 2 ** 32 - 1;

/** Takes "AS64500" or "64500". */
export function tryAsn(text: string): number | undefined {
  const value = Number(/^(?:AS ?)?(\d{1,10})$/i.exec(text.trim())?.[1]);
  return value > 0 && value <= MAX_UINT32 ? value : undefined;
}

export function asn(text: string): number {
  const value = tryAsn(text);
  if (value === undefined) throw new InputError(`“${text}” is not an AS number, such as AS64500.`);
  return value;
}

/** Items between commas, spaces or lines. */
export const list = (text: string) => text.split(/[\s,;]+/).filter(Boolean);

/** A 32-bit count, which may have commas between its thousands. Nothing typed is undefined. */
export function count(text: string): number | undefined {
  const digits = text.trim();
  if (digits === "") return undefined;
  const value = /^(\d+|\d{1,3}(,\d{3})+)$/.test(digits) ? Number(digits.replaceAll(",", "")) : NaN;
  if (value <= MAX_UINT32) return value;
  throw new InputError(`“${text}” is not a whole number from 0 to 4,294,967,295.`);
}

export function decimal(text: string): number | undefined {
  const digits = text.trim();
  if (digits === "") return undefined;
  if (/^\d{0,15}\.?\d{1,15}$/.test(digits)) return Number(digits);
  throw new InputError(`“${text}” is not a number, such as 2.5.`);
}

export function publicKey(text: string): Uint8Array {
  if (/^[A-Za-z0-9+/]{43}=?$/.test(text.trim())) return base64Decode(text.trim());
  // The text is not repeated, in case it is a secret key.
  throw new InputError("That is not a public key, which is 44 characters of Base64.");
}
