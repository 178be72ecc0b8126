import type * as z from "zod";
import type * as consumers from "../model/cloudflare/consumers.ts";
import type * as messaging from "../model/cloudflare/messages.ts";
import type * as queues from "../model/cloudflare/queues.ts";
import type * as subscriptions from "../model/cloudflare/subscriptions.ts";
import type { Filter } from "../model/lists.ts";
import type * as exchanges from "../model/management/exchanges.ts";
import type * as messages from "../model/management/messages.ts";
import type * as management from "../model/management/queues.ts";
import type * as tokens from "../model/management/tokens.ts";
import type * as transfer from "../model/management/transfer.ts";
import type { SendOptions as AllSendOptions } from "../model/send-options.ts";

// Management calls take and return what the HTTP APIs do. The types come from the server's schemas; no code does.

export type { Filter, ListName } from "../model/lists.ts";
export type { ContentType, DeadLetterReason } from "../model/message.ts";
export type { Ref } from "../model/names.ts";
export type { RateLimit } from "../model/queue-config.ts";
export type { ScheduleOptions } from "../model/send-options.ts";

export interface PublishOptions extends AllSendOptions {
  /** Default: "bytes" for a Uint8Array, otherwise "json". */
  contentType?: "json" | "text" | "bytes";
}
export type SendOptions = Omit<PublishOptions, "routingKey">;

export type QueueSettings = NonNullable<z.output<typeof queues.updateQueueRequest>["settings"]>;
export type QueueInfo = z.output<typeof queues.queueResult>;
export type QueueState = z.output<typeof management.stateResult>;
export type Overview = z.output<typeof management.overviewResult>;
export type TimeSeries = z.output<typeof management.seriesResult>;
export type Metrics = z.output<typeof messaging.metrics>;
export type ConsumerConfig = z.output<typeof consumers.consumerRequest>;
export type ConsumerInfo = z.output<typeof consumers.consumerResult>;
export type AckResult = z.output<typeof messaging.ackResult>;
export type ExtendResult = z.output<typeof messaging.extendResult>;
export type StoredMessage = z.output<typeof messages.messageResult>;
export type MessagePage = z.output<typeof messages.pageResult>;
export type ScheduleInfo = z.output<typeof messages.scheduleResult>;
export type Binding = z.output<typeof exchanges.bindingResult>;
export type TokenConfig = z.output<typeof tokens.tokenRequest>;
export type TokenInfo = tokens.Token;
export type NewToken = z.output<typeof tokens.newTokenResult>;
export type Identity = z.output<typeof tokens.identityResult>;
export type ExportRecord = transfer.ExportRecord;
export type ExportPage = z.output<typeof transfer.exportResult>;
export type ImportResult = z.output<typeof transfer.importResult>;
export type Subscription = subscriptions.Subscription;
export type SubscriptionConfig = z.output<typeof subscriptions.createSubscriptionRequest>;
export type SubscriptionChanges = z.output<typeof subscriptions.updateSubscriptionRequest>;

export interface ReadOptions {
  /** Give JSON bodies as their source text, in which numbers keep every digit. Default: false. */
  raw?: boolean;
}

export interface PageOptions extends Filter, ReadOptions {
  skip?: number;
  /** At most 1,000. Default: 50. */
  take?: number;
  cursor?: string;
}
