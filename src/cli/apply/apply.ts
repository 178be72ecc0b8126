import type { Session } from "../session.ts";

export interface ApplyFlags {
  dryRun?: boolean;
  prune?: boolean;
}

export async function apply(_session: Session, _file: string, _flags: ApplyFlags): Promise<void> {
  throw new Error("apply is not written yet");
}
