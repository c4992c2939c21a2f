/** An IP address of 4 or 16 bytes, as RFC 5952 writes it. */
export function address(bytes: Uint8Array): string {
  if (bytes.length !== 16) return bytes.join(".");
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const groups = Array.from({ length: 8 }, (_, index) => view.getUint16(2 * index).toString(16));
  // The URL parser shortens the longest run of zeros.
  return new URL(`http://[${groups.join(":")}]`).hostname.slice(1, -1);
}

export const endpoint = (bytes: Uint8Array, port: number) =>
  bytes.length === 16 ? `[${address(bytes)}]:${port}` : `${address(bytes)}:${port}`;
