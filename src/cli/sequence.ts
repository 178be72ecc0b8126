/** A message's sequence number ends its id. The model's own reader would bring zod into every start. */
export function sequenceOf({ id }: { id: string }): number {
  return Number.parseInt(id.slice(-12), 16);
}
