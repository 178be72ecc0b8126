import { type Exchange, JsonText, type Queue, type QueueState, type SendOptions } from "../../client/index.ts";
import { FormDialog } from "../ui/dialog.tsx";
import { Input, Select, TextArea, type Values } from "../ui/fields.tsx";

function bodyOf(values: Values): JsonText | string {
  const text = values.exact("body");
  return values.text("contentType") === "text" ? text : new JsonText(text.trim());
}

function headersOf(values: Values): Record<string, string> | undefined {
  const lines = values
    .text("headers")
    ?.split("\n")
    .filter((line) => line.trim());
  const pairs = lines?.map((line) => {
    const colon = line.indexOf(":");
    if (colon === -1) throw new Error(`Write each header as "name: value"; "${line.trim()}" has no colon`);
    return [line.slice(0, colon).trim(), line.slice(colon + 1).trim()];
  });
  return pairs && Object.fromEntries(pairs);
}

function optionsOf(values: Values): SendOptions {
  const cron = values.text("cron");
  return {
    contentType: values.text("contentType") as SendOptions["contentType"],
    headers: headersOf(values),
    delaySeconds: values.number("delay"),
    group: values.text("group"),
    priority: values.number("priority"),
    dedupId: values.text("dedupId"),
    schedule: cron ? { cron, timezone: values.text("timezone"), name: values.text("scheduleName") } : undefined,
  };
}

/** With no `order`, it offers the fields of every kind of queue. */
export function MessageFields({ order, autofocus }: { order?: string; autofocus?: boolean }) {
  return (
    <>
      <TextArea name="body" label="Body" rows={7} placeholder={'{"customer": "cus_1042"}'} autofocus={autofocus} />
      <Select name="contentType" label="Content type" options={{ json: "JSON", text: "Text" }} />
      {(order ?? "fifo") === "fifo" && <Input name="group" label="Group" placeholder="None" />}
      {(order ?? "priority") === "priority" && (
        <Input name="priority" label="Priority, 0 (first) to 7" type="number" placeholder="4" />
      )}
      <details>
        <summary>Delay, deduplication and headers</summary>
        <div class="fields">
          <Input name="delay" label="Delay in seconds" type="number" />
          <Input name="dedupId" label="Dedup id" />
          <TextArea name="headers" label="Headers" rows={2} placeholder="name: value" hint="One on each line." />
        </div>
      </details>
    </>
  );
}

export async function sendTo(queue: Queue, values: Values): Promise<string> {
  const options = optionsOf(values);
  const { id, isDuplicate } = await queue.send(bodyOf(values), options);
  if (options.schedule) return `Scheduled ${options.schedule.name}`;
  return isDuplicate ? `Dropped as a duplicate of ${id}` : `Sent ${id}`;
}

export function SendToQueue({ queue, state, isSchedule }: { queue: Queue; state: QueueState; isSchedule?: boolean }) {
  return (
    <FormDialog
      title={isSchedule ? `New schedule on ${queue.name}` : `Send to ${queue.name}`}
      submit={isSchedule ? "Schedule" : "Send"}
      run={(values) => sendTo(queue, values)}
    >
      {isSchedule && (
        <>
          <Input
            name="scheduleName"
            label="Name"
            hint="It replaces a schedule of the same name."
            required
            isWide
            autofocus
          />
          <Input name="cron" label="Cron" placeholder="0 3 * * *" pattern=".*\S.*" required />
          <Input name="timezone" label="Time zone" placeholder="UTC" suggestions={Intl.supportedValuesOf("timeZone")} />
        </>
      )}
      <MessageFields order={state.settings.order} autofocus={!isSchedule} />
    </FormDialog>
  );
}

async function publishTo(exchange: Exchange, values: Values): Promise<string> {
  await exchange.publish(bodyOf(values), { ...optionsOf(values), routingKey: values.text("routingKey") });
  return `Published to ${exchange.name}`;
}

export function Publish({ exchange }: { exchange: Exchange }) {
  return (
    <FormDialog title={`Publish to ${exchange.name}`} submit="Publish" run={(values) => publishTo(exchange, values)}>
      <Input name="routingKey" label="Routing key" placeholder="order.paid" isWide autofocus />
      <MessageFields />
    </FormDialog>
  );
}
