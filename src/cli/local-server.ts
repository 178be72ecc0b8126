import { readFile } from "node:fs/promises";
import { join } from "node:path";

export const DEFAULT_DATA = ".sluice";

/** The address and admin token that `sluice serve` left in its data folder. */
export async function findLocalServer(data = DEFAULT_DATA): Promise<{ url?: string; token?: string }> {
  const read = (name: string) =>
    readFile(join(data, name), "utf8").then(
      (text) => text.trim(),
      () => undefined,
    );
  return { url: await read("url"), token: await read("admin-token") };
}
