import { execFileSync } from "node:child_process";
import type { Server } from "./server.ts";

const numberFrom = (command: string, args: string[]) => Number(execFileSync(command, args, { encoding: "utf8" }));

/** The workerd that this server has started. */
export const workerdPid = ({ pid }: Server) => numberFrom("pgrep", ["-n", "-P", String(pid), "workerd"]);

export const workerdMegabytes = (server: Server) =>
  numberFrom("ps", ["-o", "rss=", "-p", String(workerdPid(server))]) / 1024;
