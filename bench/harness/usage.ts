// Also runs inside the metered Worker.

export const noUsage = () => ({
  /** By SQL. Each alarm that is set is billed as one more. */
  rowsWritten: 0,
  alarmsSet: 0,
  rowsRead: 0,
  /** Requests and RPC calls to objects. Each alarm that rings is billed as one more. */
  objectCalls: 0,
  alarmsRung: 0,
  workerRequests: 0,
});

/** What Cloudflare bills for, but duration and storage. */
export type Usage = ReturnType<typeof noUsage>;

/** What `usage` adds to `base`, for each of so many. */
export function per(count: number, usage: Usage, base = noUsage()): Usage {
  const items = Object.keys(base) as (keyof Usage)[];
  return Object.fromEntries(items.map((item) => [item, (usage[item] - base[item]) / count])) as Usage;
}

export function billed({ rowsWritten, alarmsSet, rowsRead, objectCalls, alarmsRung, workerRequests }: Usage) {
  return { rowsWritten: rowsWritten + alarmsSet, rowsRead, objectRequests: objectCalls + alarmsRung, workerRequests };
}
