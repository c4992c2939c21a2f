import { fromBinary, toJsonString } from "@bufbuild/protobuf";
import type { Page } from "@playwright/test";
import { RegistryService } from "../../src/gen/ixward/registry/v1/registry_pb";

/** A response, as it came and as its message reads. */
export interface Heard {
  name: string;
  bytes: Buffer;
  text: string;
}

const FRAME_HEADER = 5;

function hear(url: string, bytes: Buffer): Heard {
  const { pathname } = new URL(url);
  const method = RegistryService.methods.find(({ name }) => pathname === `/${RegistryService.typeName}/${name}`);
  if (!method || bytes[0] !== 0) return { name: pathname, bytes, text: bytes.toString() };
  const message = fromBinary(method.output, bytes.subarray(FRAME_HEADER, FRAME_HEADER + bytes.readUInt32BE(1)));
  return { name: method.name, bytes, text: toJsonString(method.output, message) };
}

/** Keeps every answer to the page's own requests for data. Unlike a listener, it misses none that the page abandons. */
export async function overhear(page: Page): Promise<() => Promise<Heard[]>> {
  const heard: Heard[] = [];
  await page.route(/\/ixward\.|\/config\.json$/, async (route) => {
    const response = await route.fetch();
    heard.push(hear(response.url(), await response.body()));
    await route.fulfill({ response });
  });
  return async () => {
    await page.unrouteAll({ behavior: "wait" });
    return heard;
  };
}

/** As BGP or a packet would carry it, if it is an IPv4 address or a community. */
function packed(secret: string): Buffer | undefined {
  if (/^\d+(\.\d+){3}$/.test(secret)) return Buffer.from(secret.split(".").map(Number));
  if (!/^\d+(:\d+){1,2}$/.test(secret)) return undefined;
  const parts = secret.split(":").map(Number);
  const width = parts.length === 2 ? 2 : 4;
  const bytes = Buffer.alloc(width * parts.length);
  parts.forEach((part, index) => bytes.writeUIntBE(part, index * width, width));
  return bytes;
}

export function reveals({ bytes, text }: Omit<Heard, "name">, secret: string): boolean {
  // A number's digits may well occur within a time or a hash.
  if (/^\d+$/.test(secret)) return new RegExp(`(?<![\\da-f.])${secret}(?![\\da-f.])`).test(text);
  return [secret, packed(secret)].some((form) => form && bytes.includes(form)) || text.includes(secret);
}
