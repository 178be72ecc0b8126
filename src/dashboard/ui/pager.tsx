import { number } from "../format.ts";
import { go, linkWith, type Query } from "../state/address.ts";
import { Button } from "./button.tsx";

export const PAGE = 50;

export const skipOf = ({ skip = "" }: Query) => (/^\d{1,12}$/.test(skip) ? Number(skip) : 0);

function turnTo(skip: number): void {
  go(linkWith({ skip: skip > 0 ? String(skip) : undefined }));
  scrollTo(0, 0);
}

/** `shown` can be less than a page before the end, when the messages are large. */
export function Pager({ skip, shown, total }: { skip: number; shown: number; total: number }) {
  if (skip === 0 && shown >= total) return null;
  const isLast = skip + shown >= total;
  const step = (label: string, to: number, disabled: boolean) => (
    <Button disabled={disabled} onClick={() => turnTo(to)}>
      {label}
    </Button>
  );
  return (
    <nav class="pager" aria-label="Pages">
      <span>
        {shown > 0 ? `${number(skip + 1)}–${number(skip + shown)} of ${number(total)}` : "Past the last page"}
      </span>
      {step("First", 0, skip === 0)}
      {step("Previous", Math.min(skip, total) - (isLast ? PAGE : shown), skip === 0)}
      {step("Next", skip + shown, isLast)}
      {step("Last", total - shown, isLast)}
    </nav>
  );
}
