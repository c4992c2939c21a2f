import { expect, test } from "vitest";
import { readFiles } from "./files";

/** Its files only claim their sizes. */
function form(...sizes: number[]) {
  const data = new FormData();
  for (const value of sizes) data.append("files", Object.defineProperty(new File([], "file"), "size", { value }));
  return data;
}

test.each([
  ["ixf", 64],
  ["irr", 128],
] as const)("an import of %s may have %i MiB in all its files", async (kind, mib) => {
  await expect(readFiles(form(mib << 20), "files", kind)).resolves.toHaveLength(1);
  await expect(readFiles(form(mib << 20, 1), "files", kind)).rejects.toThrow(`at most ${mib} MiB`);
});
