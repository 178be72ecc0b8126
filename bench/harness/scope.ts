const cleanups: (() => unknown)[] = [];

/** Runs `cleanup` when the innermost scope ends, or the benchmark is interrupted. */
export function defer(cleanup: () => unknown): void {
  cleanups.push(cleanup);
}

/** Runs `work`, then what it deferred, newest first. Scopes nest, and never run side by side. */
export async function scope<T>(work: () => Promise<T>): Promise<T> {
  const depth = cleanups.length;
  try {
    return await work();
  } finally {
    await unwind(depth);
  }
}

async function unwind(depth: number): Promise<void> {
  while (cleanups.length > depth) {
    try {
      await bounded("Cleaning up", cleanups.pop()?.(), 30);
    } catch (error) {
      console.error(error);
    }
  }
}

/** Fails if `work` hangs, as it would on a lost message. */
export function bounded<T>(what: string, work: T, seconds = 240): Promise<Awaited<T>> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`${what} took over ${seconds} s`)), seconds * 1000);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

// The servers are in process groups of their own, and would outlive the benchmark.
function abort(reason: unknown): void {
  console.error(reason);
  const isFirst = process.exitCode === undefined;
  process.exitCode = 1;
  if (isFirst) void unwind(0).then(() => process.exit());
}
for (const event of ["SIGINT", "SIGTERM", "uncaughtException"]) process.on(event, abort);
