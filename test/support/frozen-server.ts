import { copyPackage } from "./package-copy.ts";
import { type ServerOptions, scratchFolder, startServer } from "./server.ts";

/** Alarms go by the real clock, so under this one none rings, and only a request changes anything. */
export const FAR_FUTURE = Date.UTC(2100, 0);

/** Runs a copy of the package whose Worker's clock stands still at `now`. */
export async function startFrozenServer(now: number, options?: ServerOptions) {
  const { folder, remove } = scratchFolder();
  const cli = copyPackage(folder, (worker) => `Date.now = () => ${now};${worker}`);
  const server = await startServer({ ...options, cli });
  return { ...server, stop: () => server.stop().then(remove) };
}
