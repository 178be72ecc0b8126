import { unwrap } from "../model/errors.ts";
import type { QueueConfig } from "../model/queue-config.ts";
import type { Call } from "./route.ts";

// What both dialects do with the queue in the path.

export async function configOf({ queue }: Call): Promise<QueueConfig> {
  return unwrap(queue.config());
}

export async function deleteQueue(call: Call): Promise<void> {
  const { ns, name } = await configOf(call);
  await unwrap(call.registry.deleteQueue({ ns, name }));
}
