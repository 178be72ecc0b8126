import * as z from "zod";
import { envelopeOf, success } from "../../model/cloudflare/envelope.ts";
import type { Dialect } from "../route.ts";
import { accountRoutes } from "./accounts.ts";
import { consumerRoutes } from "./consumers.ts";
import { messageRoutes } from "./messages.ts";
import { queueRoutes } from "./queues.ts";
import { socketRoutes } from "./socket.ts";
import { subscriptionRoutes } from "./subscriptions.ts";

export const cloudflare: Dialect = {
  name: "Messaging",
  prefixes: ["/client/v4", ""],
  routes: [
    ...messageRoutes,
    ...socketRoutes,
    ...queueRoutes,
    ...consumerRoutes,
    ...subscriptionRoutes,
    ...accountRoutes,
  ],
  emptyQuery: z.object({}),
  reply: (result, notes) => Response.json(success(result ?? null, notes)),
  replySchema: (result, beside = {}) => envelopeOf(result ?? z.null()).extend(beside),
  errorSchema: envelopeOf(z.null()),
};
