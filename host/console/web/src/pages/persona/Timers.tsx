import { useCallback, useState } from "preact/hooks";
import { useMessages } from "../../i18n";
import { duration } from "../../lib/format";
import { useResource } from "../../lib/useResource";
import { ConfirmButton } from "../../ui/Confirm";
import { Empty, Pending } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Search, Toolbar } from "../../ui/Toolbar";
import { personaApi, type Timer } from "./api";
import { usePersonaText } from "./strings";

const SHOWN = 200;
const PAYLOAD_CHARS = 500;

export function Timers({ bot }: { bot: string }) {
  const m = usePersonaText();
  const { common } = useMessages();
  const timers = useResource(useCallback((signal: AbortSignal) => personaApi.timers(bot, signal), [bot]));
  const [search, setSearch] = useState("");
  if (!timers.data) return <Pending resource={timers} />;
  if (timers.data.length === 0) return <Empty title={m.noTimers} hint={m.noTimersHint} />;

  const found = timers.data
    .filter(({ mount, id, payload }) => `${mount} ${id} ${payload}`.toLowerCase().includes(search.toLowerCase()))
    .sort((one, other) => one.at - other.at);
  const due = ({ at }: Timer) => (
    <>
      <Time ms={at} /> <small>{at > Date.now() ? m.dueIn(duration(at - Date.now())) : m.dueNow}</small>
    </>
  );
  const carried = ({ payload }: Timer) => (
    <span class="mono">{payload.length > PAYLOAD_CHARS ? `${payload.slice(0, PAYLOAD_CHARS)}…` : payload}</span>
  );
  const cancel = (timer: Timer) => (
    <ConfirmButton
      text={common.cancel}
      label={m.cancelOne(timer.id)}
      title={m.cancelTitle(timer.id)}
      confirm={m.cancelTimer}
      onConfirm={() => personaApi.cancel(bot, timer)}
    >
      <p>{m.cancelHint(timer.mount)}</p>
    </ConfirmButton>
  );

  return (
    <>
      <Pending resource={timers} />
      <Toolbar label={m.timers}>
        <Search label={m.searchTimers} value={search} onChange={setSearch} />
        <small>{m.shown(Math.min(found.length, SHOWN), timers.data.length)}</small>
      </Toolbar>
      <Table
        stacked
        label={m.timers}
        rows={found.slice(0, SHOWN)}
        rowKey={({ mount, id }) => `${mount}/${id}`}
        columns={[
          { title: m.due, cell: due },
          { title: m.owner, cell: ({ mount }) => mount },
          { title: m.timerId, cell: ({ id }) => <code>{id}</code> },
          { title: m.payload, kind: "text", cell: carried },
          { title: common.actions, kind: "actions", cell: cancel },
        ]}
      />
    </>
  );
}
