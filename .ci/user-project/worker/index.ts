import { withSluice } from "sluice-mq/consumer";
import sluice, { type Producer, type Env as SluiceEnv } from "sluice-mq/worker";

export { Exchange, Producer, Queue, Registry, Relay } from "sluice-mq/worker";

interface Env extends SluiceEnv {
  ORDERS: Service<Producer>;
}

export default withSluice({
  async fetch(request, env, ctx) {
    if (new URL(request.url).pathname !== "/order") return sluice.fetch(request, env, ctx);
    return Response.json((await env.ORDERS.send({ total: 42 })).ids);
  },
  async queue(batch) {
    for (const message of batch.messages) console.log(message.body.total);
  },
} satisfies ExportedHandler<Env, { total: number }>);
