import { useState } from "preact/hooks";
import type { BotStatus } from "../../api/types";
import { setQuery } from "../../app/route";
import { Filter, Search, Toolbar } from "../../ui/Toolbar";
import { ConversationFilter } from "./ConversationFilter";
import { FILTER_NAMES, type FilterName } from "./search";
import { useEventsText } from "./strings";

const OWN_SOURCES = ["persona", "core"];

export function Filters({ bot, query }: { bot: BotStatus; query: URLSearchParams }) {
  const m = useEventsText();
  const [unfolded, setUnfolded] = useState(false);
  const bind = (name: FilterName) => ({
    value: query.get(name) ?? "",
    onChange: (value: string) => setQuery({ [name]: value, upto: "" }),
  });
  const used = FILTER_NAMES.filter((name) => query.get(name));
  const needsMore = used.some((name) => !["q", "source", "conversation"].includes(name));
  // The history outlasts a World's mount, so the address may name a source that is not among them.
  const sources = new Set(
    [...bot.worlds.map(({ id }) => id), ...OWN_SOURCES, query.get("source") ?? ""].filter(Boolean),
  );

  const time = (name: "from" | "to") => (
    <label class="row">
      <span class="muted">{m[name]}</span>
      <input
        type="date"
        value={bind(name).value.slice(0, 10)}
        onChange={({ currentTarget }) => bind(name).onChange(currentTarget.value)}
      />
    </label>
  );

  return (
    <div class="stack tight event-filters">
      <Toolbar label={m.search}>
        <Search label={m.searchAll} {...bind("q")} />
        <Filter
          label={m.source}
          options={[["", m.anySource], ...[...sources].map((id): [string, string] => [id, id])]}
          {...bind("source")}
        />
        <ConversationFilter bot={bot.name} {...bind("conversation")} />
        {!needsMore && (
          <button aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
            {m.more}
          </button>
        )}
        {used.length > 0 && (
          <button onClick={() => setQuery(Object.fromEntries([...FILTER_NAMES, "upto"].map((name) => [name, ""])))}>
            {m.reset}
          </button>
        )}
      </Toolbar>
      {(unfolded || needsMore) && (
        <div onFocusIn={() => setUnfolded(true)}>
          <Toolbar label={m.more}>
            <Search label={m.type} {...bind("type")} />
            <Search label={m.sender} {...bind("sender")} />
            <Filter label={m.origin} options={[["", m.anyOrigin], ...Object.entries(m.origins)]} {...bind("origin")} />
            <Filter
              label={m.delivery}
              options={[["", m.anyDelivery], ...Object.entries(m.deliveries)]}
              {...bind("delivery")}
            />
            <div class="row wrap">
              {time("from")}
              {time("to")}
            </div>
          </Toolbar>
        </div>
      )}
    </div>
  );
}
