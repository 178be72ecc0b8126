import * as z from "zod";
import type { Subscription } from "../model/cloudflare/subscriptions.ts";
import { camelCase } from "../model/send-options.ts";

const eventSchema = z.object({ type: z.string(), source: z.looseObject({ type: z.string() }) });

/**
 * Whether a native message is an event that a subscription asks for. An event's type is `cf.`, its source and its name,
 * as in `cf.r2.bucket.created`, and its source spells `worker_name` as `workerName`.
 */
export function matchesEvent({ enabled, source, events }: Subscription, body: unknown): boolean {
  const event = enabled ? eventSchema.safeParse(body).data : undefined;
  return (
    event !== undefined &&
    Object.entries(source).every(
      ([field, value]) => (event.source[camelCase(field)] ?? event.source[field]) === value,
    ) &&
    events.some((name) => event.type === name || event.type.endsWith(`.${name}`))
  );
}
