import { InputError } from "../../ui";

/** The registry's limit. A larger upload would be refused only after the wait. */
const MAX_BYTES = 256 << 20;

/** As bytes, since the registry works out the encoding. */
export async function readFiles(data: FormData, field: string): Promise<Uint8Array[]> {
  const files = data.getAll(field).filter((entry) => entry instanceof File);
  if (files.reduce((sum, file) => sum + file.size, 0) > MAX_BYTES)
    throw new InputError("An import may have at most 256 MiB.");
  return Promise.all(files.map(async (file) => new Uint8Array(await file.arrayBuffer())));
}
