import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A webhook of the test's own, on loopback. `answer` returns a Response, or nothing to drop the connection. */
export async function startReceiver(answer = (_request) => new Response()) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const body = await text(incoming);
    const request = { path: incoming.url, headers: incoming.headers, body, ...JSON.parse(body || "{}") };
    requests.push(request);
    const response = await answer(request);
    if (!response) return incoming.socket.destroy();
    outgoing.writeHead(response.status, { ...Object.fromEntries(response.headers), connection: "close" });
    outgoing.end(Buffer.from(await response.arrayBuffer()));
  });
  const listen = (port) => once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  await listen(0);
  onTestFinished(stop);
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}/sluice`, requests, stop, restart: () => listen(port) };
}
