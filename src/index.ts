import { bridge } from "./bindings/bridge.ts";
import type { Env } from "./env.ts";
import { router } from "./http/router.ts";

export { Producer } from "./bindings/producer.ts";
export { Exchange } from "./exchange/object.ts";
export { Relay } from "./push/relay.ts";
export { Queue } from "./queue/object.ts";
export { Registry } from "./registry/object.ts";

export default { fetch: router.fetch, queue: bridge } satisfies ExportedHandler<Env>;
