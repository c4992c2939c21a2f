import { base64Encode } from "@bufbuild/protobuf/wire";

type Quantity = number | bigint;

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const count = (value: Quantity) => whole.format(value);

export const plural = (value: Quantity, one: string, many = `${one}s`) =>
  `${count(value)} ${Number(value) === 1 ? one : many}`;

export const asn = (value: number) => `AS${value}`;

/** Three digits and an SI prefix, as in "1.25 Gb/s". */
export function scaled(value: Quantity, unit: string): string {
  const rounded = Number(Number(value).toPrecision(3));
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(rounded)) / 3)));
  return `${brief.format(rounded / 1000 ** power)} ${["", "k", "M", "G", "T"][power] ?? ""}${unit}`.trim();
}

export const bitRate = (bytesPerSecond: number) => scaled(bytesPerSecond * 8, "b/s");

export const packetRate = (packetsPerSecond: number) => scaled(packetsPerSecond, "pps");

export const percent = (fraction: number) => `${brief.format(fraction * 100)}%`;

export const microseconds = (value: Quantity) =>
  value >= 999_500 ? `${brief.format(Number(value) / 1e6)} s` : `${brief.format(Number(value) / 1000)} ms`;

/** In its largest unit that still says enough, as in "90 min" or "3 days". */
export function duration(seconds: Quantity): string {
  const length = Math.abs(Number(seconds));
  if (length < 90) return `${Math.round(length)} s`;
  if (length < 2 * 3600) return `${Math.round(length / 60)} min`;
  if (length < 48 * 3600) return `${Math.round(length / 3600)} h`;
  return `${count(length / 86400)} days`;
}

/** Both times are seconds since the Unix epoch. */
export function relative(time: Quantity, now: number): string {
  const ahead = Number(time) - now;
  if (Math.abs(ahead) < 5) return "just now";
  return ahead > 0 ? `in ${duration(ahead)}` : `${duration(ahead)} ago`;
}

/** In UTC, so that people in different places read the same time from one link. */
export function timestamp(seconds: Quantity): string {
  const date = new Date(Number(seconds) * 1000);
  return Number.isNaN(date.getTime()) ? "never" : date.toISOString().replace(/T(.{8}).*/, " $1");
}

export const base64 = (bytes: Uint8Array) => base64Encode(bytes);

export const hex = (bytes: Uint8Array) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** A server's word, such as "port-removed", as "Port removed". */
export const label = (word: string) => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("-", " ");
