import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { answer, describeImage } from "../../examples/demo/consumer/work.ts";
import { Sluice } from "../../src/client/index.ts";
import { countsReach, PATIENCE } from "../integration/app.ts";
import { launchBrowser, skipBrowser } from "../support/browser.ts";
import { scratchFolder } from "../support/server.ts";

describe.skipIf(skipBrowser)("npm run demo", () => {
  let scratch, demo, closed, browser, page, sluice;

  beforeAll(async () => {
    scratch = scratchFolder();
    demo = spawn("npm", ["run", "demo", "--", "--port", "0", "--data", scratch.folder], { detached: true });
    closed = once(demo, "close");
    let output = "";
    for (const stream of [demo.stdout, demo.stderr]) stream.on("data", (chunk) => (output += chunk));
    await vi.waitFor(() => expect(output).toContain("Ctrl+C"), { timeout: 100_000 });
    const [, url, token] = /(http\S+)\/demo\/.*Admin token +(\S+)/s.exec(output);
    sluice = new Sluice({ url, token });
    browser = await launchBrowser();
    page = await browser.newPage();
    await page.goto(`${url}/demo`);
  });

  afterAll(async () => {
    await browser?.close();
    // As Ctrl+C does.
    if (demo.exitCode === null) process.kill(-demo.pid, "SIGINT");
    await closed;
    scratch.remove();
  });

  const newest = () =>
    expect.poll(async () => (await page.locator("article").first().innerText()).replace(/\s+/g, " "), PATIENCE);

  async function upload(mimeType, buffer) {
    await page.getByLabel("Image").setInputFiles({ name: "file", mimeType, buffer });
    await page.getByRole("button", { name: "Upload image" }).click();
  }

  test("a text goes through the binding, and its statistics are shown as local work", async () => {
    await page.getByLabel("Text").fill("Is <b>this</b> text? Yes 🙂");
    await page.getByRole("button", { name: "Send text" }).click();
    await newest().toBe("Is <b>this</b> text? Yes 🙂 Done: local work, no AI Words 6 Sentences 2 Characters 26");
  });

  test("an image goes through R2, a native queue and the bridge", async () => {
    const image = await page.screenshot({ clip: { x: 0, y: 0, width: 640, height: 200 } });
    await upload("image/png", image);
    const hash = createHash("sha256").update(image).digest("hex");
    await newest().toContain(`Pixels 640 × 200 Bytes ${image.length} SHA-256 ${hash}`);
    await expect.poll(() => page.locator("img").evaluate((img) => img.naturalWidth), PATIENCE).toBe(640);
    expect(await page.getByText("the app sends the same event itself").isVisible()).toBe(true);
  });

  test("a broken image is tried four times, and ends in catch-all-queue", async () => {
    await page.getByRole("button", { name: "Upload a broken image" }).click();
    await newest().toContain("Moved to catch-all-queue after 4 attempts");
    await countsReach(sluice.queue("catch-all-queue"), { pending: 1 });
    const [{ body, metadata }] = await sluice.queue("catch-all-queue").pull();
    expect([body.action, metadata.native_queue]).toEqual(["PutObject", "queue-example"]);
  });

  test("a file of another kind is refused on the page", async () => {
    await upload("image/svg+xml", Buffer.from("<svg/>"));
    await expect.poll(() => page.getByRole("alert").innerText(), PATIENCE).toContain("Choose a PNG");
  });
});

test("with an AI binding, the consumer asks it and says so", async () => {
  const AI = { run: async (_, { prompt, image }) => ({ response: `re: ${prompt}`, description: `saw ${image}` }) };
  const BUCKET = { get: async () => ({ blob: async () => new Blob([new Uint8Array([1, 2])]) }) };
  expect(await answer("why?", { AI })).toEqual({ by: "Workers AI", facts: { Answer: "re: why?" } });
  expect(await describeImage("key", { AI, BUCKET })).toEqual({ by: "Workers AI", facts: { Caption: "saw 1,2" } });
});
