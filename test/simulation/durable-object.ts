/** Stands in for `cloudflare:workers`, whose base class takes no simulated state. */
export class DurableObject {
  constructor(
    readonly ctx,
    readonly env,
  ) {}
}
