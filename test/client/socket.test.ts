import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { promisify } from "node:util";
import { Miniflare } from "miniflare";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { NotFoundError, Sluice, ValidationError } from "../../src/client/index.ts";
import { startServer } from "../support/server.ts";
import { workerFrom } from "../support/workers.ts";
import { bodiesIn, range } from "./setup.ts";

const server = await startServer();
afterAll(server.stop);
let queues = 0;

/** A producer behind a proxy, which counts the answers on its sockets and can spoil them. */
async function producer({ allowsSockets = true, ...options } = {}) {
  const seen = { upgrades: 0, answers: 0, losesNextAnswer: false };
  const proxy = createServer((near) => {
    const far = connect(server.port, "127.0.0.1");
    const cut = () => [near, far].map((end) => end.destroy());
    let isSocket = false;
    near.on("data", (chunk) => {
      isSocket ||= chunk.includes("/socket?ticket=") && ++seen.upgrades > 0;
      isSocket && !allowsSockets ? cut() : far.write(chunk);
    });
    far.on("data", (chunk) => {
      const isAnswer = isSocket && chunk.includes('"success"');
      if (isAnswer) seen.answers++;
      if (!isAnswer || !seen.losesNextAnswer) return near.write(chunk);
      seen.losesNextAnswer = false;
      cut();
    });
    for (const end of [near, far]) end.on("error", cut).on("close", cut).setNoDelay();
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());

  const url = `http://127.0.0.1:${proxy.address().port}`;
  const queue = new Sluice({ url, token: server.token, ...options }).queue(`q${++queues}`);
  await queue.create();
  const ids = [];
  return {
    url,
    seen,
    queue,
    async sendUntil(isDone) {
      while (!isDone(ids.length)) {
        expect(ids.length).toBeLessThan(5_000);
        ids.push((await queue.send(ids.length)).id);
      }
    },
    async expectEachOnceInOrder() {
      expect(await bodiesIn(queue)).toEqual(range(ids.length));
      expect((await queue.peek(1_000)).map(({ id }) => id)).toEqual(ids.slice(0, 1_000));
    },
  };
}

test("a busy producer moves to a socket, and an occasional one does not", async () => {
  const { seen, sendUntil, expectEachOnceInOrder } = await producer();
  await sendUntil((sent) => sent === 5);
  expect(seen.upgrades).toBe(0);
  await sendUntil(() => seen.answers >= 50);
  await expectEachOnceInOrder();
});

test("a send whose answer is lost with the socket is repeated over HTTP, and stored once", async () => {
  const { seen, sendUntil, expectEachOnceInOrder } = await producer();
  await sendUntil(() => seen.answers >= 3);
  seen.losesNextAnswer = true;
  await sendUntil(() => !seen.losesNextAnswer);
  await expectEachOnceInOrder();
});

test("where no socket gets through, sends go on over HTTP", async () => {
  const { seen, sendUntil, expectEachOnceInOrder } = await producer({ allowsSockets: false });
  await sendUntil((sent) => seen.upgrades > 0 && sent >= 100);
  expect(seen.answers).toBe(0);
  await expectEachOnceInOrder();
});

test("a client with its own fetch sends everything through it", async () => {
  const { seen, sendUntil } = await producer({ fetch: (url, init) => fetch(url, init) });
  await sendUntil((sent) => sent === 100);
  expect(seen.upgrades).toBe(0);
});

test("with a socket open, large batches and refusals are as over HTTP", async () => {
  const { seen, queue, sendUntil } = await producer();
  await sendUntil(() => seen.answers >= 3);
  const [good, bad] = await Promise.allSettled([queue.send("good"), queue.send("bad", { priority: 1 })]);
  expect([good.status, bad.reason]).toEqual(["fulfilled", expect.any(ValidationError)]);
  await queue.send("x".repeat(500_000));
  expect((await bodiesIn(queue)).slice(-2)).toEqual(["good", "x".repeat(500_000)]);
  await queue.delete();
  await expect(queue.send(1)).rejects.toThrow(NotFoundError);
});

test("a Worker sends on a socket, and may keep its client from one request to the next", async () => {
  const { url, seen } = await producer();
  const queue = server.sluice.queue("from-worker");
  await queue.create();
  const worker = await workerFrom(new URL("producer.worker.ts", import.meta.url), { name: "app" });
  const app = new Miniflare({ cf: false, ...worker });
  onTestFinished(() => app.dispose());
  for (const from of [0, 200, 400]) {
    const body = JSON.stringify({ url, token: server.token, bodies: range(200).map((n) => from + n) });
    expect(await (await app.dispatchFetch("http://app.test", { method: "POST", body })).text()).toBe("sent");
  }
  expect(seen.answers).toBeGreaterThan(0);
  expect(await bodiesIn(queue)).toEqual(range(600));
});

test("a program that has sent on a socket ends by itself", async () => {
  await server.sluice.queue("program").create();
  const program = `
    import { Sluice } from "sluice-mq";
    const { fetch } = globalThis;
    let requests = 0;
    globalThis.fetch = (...args) => (requests++, fetch(...args));
    const queue = new Sluice({ url: "${server.url}", token: "${server.token}" }).queue("program");
    for (let n = 0; n < 1000; n++) await queue.send(n);
    console.log(requests);`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", program]);
  expect(Number(stdout)).toBeLessThan(1_000);
  expect((await server.sluice.queue("program").state()).counts.pending).toBe(1_000);
});
