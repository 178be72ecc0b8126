import { bridge } from "./bindings/bridge.ts";
import type { Env } from "./env.ts";
import { router } from "./http/router.ts";

export { Producer } from "./bindings/producer.ts";
export type { Env } from "./env.ts";
export { Exchange } from "./exchange/object.ts";
export { Relay } from "./push/relay.ts";
export { Queue } from "./queue/object.ts";
export { Registry } from "./registry/object.ts";

/** Spelled out, so that the package's types do not depend on Hono's. */
const fetch: (request: Request, env: Env, ctx: ExecutionContext) => Response | Promise<Response> = router.fetch;

export default { fetch, queue: bridge } satisfies ExportedHandler<Env>;
