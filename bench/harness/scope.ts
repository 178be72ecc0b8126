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

// The servers are in process groups of their own, and would outlive an interrupted benchmark.
// There is no waiting at exit, but each cleanup sends its signal before it waits.
process.on("exit", () => {
  for (const cleanup of cleanups.reverse()) void (async () => cleanup())().catch(() => {});
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
