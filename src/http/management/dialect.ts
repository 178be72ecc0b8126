import * as z from "zod";
import { errorEnvelope } from "../../model/management/envelope.ts";
import type { Dialect } from "../route.ts";
import { exchangeRoutes } from "./exchanges.ts";
import { globalListRoutes } from "./global-list.ts";
import { listRoutes } from "./lists.ts";
import { queueRoutes } from "./queues.ts";
import { scheduleRoutes } from "./schedules.ts";
import { tokenRoutes } from "./tokens.ts";
import { transferRoutes } from "./transfer.ts";

export const management: Dialect = {
  name: "Management",
  prefixes: [""],
  routes: [
    ...queueRoutes,
    ...listRoutes,
    ...scheduleRoutes,
    ...globalListRoutes,
    ...exchangeRoutes,
    ...transferRoutes,
    ...tokenRoutes,
  ],
  emptyQuery: z.strictObject({}),
  reply: (data) => (data === undefined ? new Response(null, { status: 204 }) : Response.json({ data })),
  replySchema: (data, beside) => data && z.object({ data, ...beside }),
  errorSchema: errorEnvelope,
};
