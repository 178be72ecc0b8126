import { plural } from "./format.ts";

export type Advance = (done: number, messages: number) => void;

/**
 * Runs `work` under a progress bar, on a terminal.
 * @param total in the unit of `done`. When it is unknown, only the count is shown
 */
export async function withProgress<T>(
  label: string,
  total: number | undefined,
  work: (advance: Advance) => Promise<T>,
): Promise<T> {
  if (!process.stderr.isTTY) return work(() => {});
  const { SingleBar, Presets } = await import("cli-progress");
  const format = total ? `${label} {bar} {percentage}%  {messages}` : `${label} {messages}`;
  const bar = new SingleBar({ format, barsize: 30, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
  bar.start(total ?? 0, 0, { messages: "" });
  try {
    return await work((done, messages) =>
      bar.update(Math.min(done, total ?? 0), { messages: plural(messages, "message") }),
    );
  } finally {
    bar.stop();
  }
}
