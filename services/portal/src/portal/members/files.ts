import { InputError } from "../../rpc/errors";

/** The registry's limits. A larger upload would be refused only after the wait. */
const KINDS = {
  ixf: { name: "An IX-F export", mib: 64 },
  irr: { name: "The IRR files of a member together", mib: 128 },
};

/** As bytes, since the registry works out the encoding. */
export async function readFiles(data: FormData, field: string, kind: keyof typeof KINDS): Promise<Uint8Array[]> {
  const { name, mib } = KINDS[kind];
  const files = data.getAll(field).filter((entry) => entry instanceof File);
  if (files.reduce((sum, file) => sum + file.size, 0) > mib << 20)
    throw new InputError(`${name} may have at most ${mib} MiB.`);
  return Promise.all(files.map(async (file) => new Uint8Array(await file.arrayBuffer())));
}
