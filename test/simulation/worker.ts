import { play } from "./play.ts";
import { takeSituations } from "./situations.ts";

// The server logs each fault that it is dealt.
console.warn = console.error = () => {};

/** The one real Durable Object, which lends its SQLite to the simulated ones. */
export class Simulator {
  constructor(readonly ctx) {}

  async fetch(request) {
    const failure = await play(this.ctx.storage, await request.json());
    return Response.json({ failure, situations: takeSituations() });
  }
}

export default { fetch: (request, env) => env.SIMULATOR.getByName("only").fetch(request) };
