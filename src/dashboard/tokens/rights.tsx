import type { TokenInfo } from "../../client/index.ts";
import { Badge, Time } from "../ui/parts.tsx";

export function Scopes({ token }: { token: TokenInfo }) {
  return (
    <span class="row tight">
      {token.scopes.map((scope) => (
        <Badge key={scope}>{scope}</Badge>
      ))}
    </span>
  );
}

export function coverageOf({ ns, queues, exchanges }: TokenInfo): string {
  if (!queues && !exchanges) return `All of ${ns}`;
  const names = [...(queues ?? []), ...(exchanges ?? []).map((name) => `${name} (exchange)`)];
  return `${names.join(", ") || "Nothing"} in ${ns}`;
}

export function Expiry({ token: { expiresAt } }: { token: TokenInfo }) {
  if (expiresAt === null) return <span class="muted">Never</span>;
  return expiresAt > Date.now() ? <Time at={expiresAt} /> : <Badge tone="warn">Expired</Badge>;
}
