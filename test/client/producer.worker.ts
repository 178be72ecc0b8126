import { Sluice } from "../../src/client/index.ts";

let sluice: Sluice;

/** Keeps one client across requests, although a socket belongs to the request that opened it. */
export default {
  async fetch(request: Request) {
    const { url, token, bodies } = await request.json();
    sluice ??= new Sluice({ url, token });
    for (const body of bodies) await sluice.queue("from-worker").send(body);
    return new Response("sent");
  },
};
