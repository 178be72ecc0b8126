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

export function divide(usage: Usage, by: number): Usage {
  return Object.fromEntries(Object.entries(usage).map(([item, amount]) => [item, amount / by])) as Usage;
}

export function billed({ rowsWritten, alarmsSet, rowsRead, objectCalls, alarmsRung, workerRequests }: Usage) {
  return { rowsWritten: rowsWritten + alarmsSet, rowsRead, objectRequests: objectCalls + alarmsRung, workerRequests };
}
