import type { ListName, StoredMessage } from "../../client/index.ts";
import { reasons } from "../format.ts";
import { linkWith } from "../state/address.ts";
import { can } from "../state/session.ts";
import { Badge, Time } from "../ui/parts.tsx";
import { Preview } from "./body.tsx";

/** The time that matters in each list. */
export const timeLabels: Record<ListName, string> = {
  pending: "Sent",
  inFlight: "Lease ends",
  scheduled: "Due",
  acknowledged: "Acknowledged",
  deadLettered: "Dead-lettered",
};

export const timeOf = ({ state, createdAt, dueAt, settledAt }: StoredMessage) =>
  state === "pending" ? createdAt : (settledAt ?? dueAt ?? createdAt);

function Notes({ message }: { message: StoredMessage }) {
  const { deadLetterReason, lastError, group, priority, scheduleName, scheduledCron, contentType, metadata } = message;
  const tags = [
    metadata.origin_queue && `from ${metadata.origin_queue}`,
    group && `group ${group}`,
    priority !== null && `priority ${priority}`,
    (scheduleName ?? scheduledCron) && `schedule ${scheduleName ?? scheduledCron}`,
    contentType !== "json" && contentType,
  ].filter(Boolean);
  return (
    <div class="notes">
      {deadLetterReason && <Badge tone="bad">{reasons[deadLetterReason]}</Badge>}
      {tags.length > 0 && <span>{tags.join(" · ")}</span>}
      {lastError && <span class="error">{lastError}</span>}
    </div>
  );
}

interface TableProps {
  list: ListName;
  messages: StoredMessage[];
  match?: string;
  selected: string[];
  select(ids: string[]): void;
}

export function MessageTable({ list, messages, match, selected, select }: TableProps) {
  const isAll = selected.length === messages.length;
  const toggle = (id: string) =>
    select(selected.includes(id) ? selected.filter((other) => other !== id) : [...selected, id]);
  return (
    <table class="messages" aria-label="Messages">
      <thead>
        <tr>
          {can("manage") && (
            <th scope="col" class="pick">
              <input
                type="checkbox"
                aria-label="Select this page"
                checked={isAll}
                indeterminate={!isAll && selected.length > 0}
                onChange={() => select(isAll ? [] : messages.map(({ id }) => id))}
              />
            </th>
          )}
          <th scope="col">Message</th>
          <th scope="col" class="number attempts">
            Attempts
          </th>
          <th scope="col" class="number when">
            {timeLabels[list]}
          </th>
        </tr>
      </thead>
      <tbody>
        {messages.map((message) => (
          <tr key={message.id}>
            {can("manage") && (
              <td class="pick">
                <input
                  type="checkbox"
                  aria-label={`Select ${message.id}`}
                  checked={selected.includes(message.id)}
                  onChange={() => toggle(message.id)}
                />
              </td>
            )}
            <td class="body">
              <a href={linkWith({ message: message.id })}>
                <Preview message={message} match={match} />
              </a>
              <Notes message={message} />
            </td>
            <td class="number attempts">{message.deliveries || <span class="nil">0</span>}</td>
            <td class="number when">
              <Time at={timeOf(message)} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
