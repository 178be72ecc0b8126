import type { Overview, Ref } from "../../client/index.ts";
import { command } from "../format.ts";
import { exchangeLink, go } from "../state/address.ts";
import { useOverview } from "../state/loading.ts";
import { api, canManageNamespace, session } from "../state/session.ts";
import { Button } from "../ui/button.tsx";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import type { Values } from "../ui/fields.tsx";
import { NameFields, refOf } from "../ui/name-fields.tsx";
import { Await, Empty, PageHead } from "../ui/parts.tsx";
import { Bindings, isSame } from "./bindings.tsx";

function CreateExchange({ namespaces }: { namespaces?: string[] }) {
  async function create(values: Values) {
    const ref = refOf(values);
    await api(ref.ns).exchange(ref.name).create();
    go(exchangeLink(ref));
    return `Created ${ref.name}`;
  }
  return (
    <FormDialog title="New exchange" submit="Create exchange" run={create}>
      <NameFields namespaces={namespaces} />
    </FormDialog>
  );
}

/** Only the chosen exchange is asked for its bindings, since asking wakes it. */
function Exchanges({ overview, at }: { overview: Overview; at?: Ref }) {
  const { exchanges, namespaces } = overview;
  const chosen = at ?? exchanges[0];
  if (!chosen)
    return (
      <div class="card">
        <Empty title="No exchanges yet" command={command("exchange bind NAME QUEUE", session.value?.token?.ns)}>
          An exchange copies each message to the queues that are bound to it.
        </Empty>
      </div>
    );
  return (
    <div class="split">
      <nav class="card side" aria-label="Exchanges">
        {exchanges.map((exchange) => (
          <a key={exchangeLink(exchange)} href={exchangeLink(exchange)} aria-current={isSame(exchange, chosen)}>
            {namespaces.length > 1 && <span class="muted">{exchange.ns} / </span>}
            {exchange.name}
          </a>
        ))}
      </nav>
      <Bindings at={chosen} overview={overview} />
    </div>
  );
}

export function ExchangesPage({ at }: { at?: Ref }) {
  const loaded = useOverview({});
  return (
    <>
      <PageHead title="Exchanges">
        {canManageNamespace() && (
          <Button
            kind="primary"
            icon="plus"
            onClick={() => openDialog(<CreateExchange namespaces={loaded.value?.namespaces} />)}
          >
            New exchange
          </Button>
        )}
      </PageHead>
      <Await loaded={loaded}>{(overview) => <Exchanges overview={overview} at={at} />}</Await>
    </>
  );
}
