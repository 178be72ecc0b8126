import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { skipBrowser } from "../support/browser.ts";
import { CLI } from "../support/server.ts";
import { sees, useDashboard } from "./harness.ts";

const FILLED_IN = { NAME: "made", QUEUE: "made", BODY: "1", "-- COMMAND": "--count 1 -- true" };

describe.skipIf(skipBrowser)("the commands on empty pages", () => {
  const { open, server } = useDashboard();

  test("each one runs, in the right namespace, and fills its page", { timeout: 300_000 }, async () => {
    const { page } = await open("#/nowhere");
    async function follow(path, filled) {
      await page.goto(`${server().url}/#/${path}`);
      await page.reload();
      const shown = await page.locator(".empty code").innerText();
      const line = shown.replace(/NAME|QUEUE|BODY|-- COMMAND/g, (blank) => FILLED_IN[blank]);
      await promisify(execFile)("sh", ["-c", `sluice() { "$NODE" "$CLI" "$@"; }; ${line}`], {
        env: {
          PATH: process.env.PATH,
          NODE: process.execPath,
          CLI,
          SLUICE_URL: server().url,
          SLUICE_TOKEN: server().token,
        },
      });
      await page.reload();
      await sees(page, filled);
    }

    await follow("?ns=shop", "of 1 queue");
    await follow("queues/shop/made/pending", "1 pending message");
    await follow("queues/shop/made/acknowledged", "1 acknowledged message");
    await follow("queues/shop/made/scheduled", "1 scheduled message");
    await follow("queues/shop/made/schedules", "0 3 * * *");
    await follow("queues/default/made", "Nothing has been sent yet");
    await follow("queues/default/made", "Messages per minute");
    await follow("exchanges", "Bindings of made");
    await follow("tokens", "All of default");
    expect((await server().sluice.in("shop").queue("made").state()).totals).toMatchObject({ acknowledged: 1 });
  });
});
