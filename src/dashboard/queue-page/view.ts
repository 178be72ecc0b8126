import type { ListName, Queue, QueueState } from "../../client/index.ts";

/** What each tab of a queue's page works with. */
export interface QueueView {
  queue: Queue;
  state: QueueState;
}

export const listLabels: Record<ListName, string> = {
  pending: "Pending",
  inFlight: "In flight",
  scheduled: "Scheduled",
  acknowledged: "Acknowledged",
  deadLettered: "Dead letters",
};

export const consumerTypes = { http_pull: "Pull", webhook: "Webhook", worker: "Worker" };
