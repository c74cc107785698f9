import { useCallback, useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import type { HostPageProps } from "../../app/page-props";
import { setQuery } from "../../app/route";
import { usePages } from "../../lib/usePages";
import { Badge, type Tone } from "../../ui/Badge";
import { CheckField } from "../../ui/inputs";
import { Pager } from "../../ui/Pager";
import { Empty, Pending } from "../../ui/states";
import { Time } from "../../ui/Time";
import { Filter, Narrowing, Search, Toolbar } from "../../ui/Toolbar";
import { diagnosticsApi } from "./api";
import { useDiagnosticsText } from "./strings";

// A new line is no change that the stream announces.
const FOLLOW_MS = 1500;
const TONES: Record<Schemas["LogLevel"], Tone> = {
  error: "bad",
  warn: "warn",
  info: "info",
  debug: "neutral",
  trace: "neutral",
};
/** Filters that come from a link or from a line, and have no control of their own. */
const NARROWINGS = ["conversation", "run", "mount", "round", "call"] as const;
const FILTERS: string[] = ["text", "level", "area", "bot", ...NARROWINGS];

export function Logs({ bots, query }: HostPageProps) {
  const m = useDiagnosticsText().logs;
  const [following, setFollowing] = useState(true);
  const filters = new URLSearchParams([...query].filter(([name]) => FILTERS.includes(name))).toString();
  const load = useCallback(
    async (paging: object, signal: AbortSignal) =>
      (await diagnosticsApi.logs({ ...Object.fromEntries(new URLSearchParams(filters)), ...paging }, signal)).lines,
    [filters],
  );
  const { resource, rows, pager } = usePages(load, { live: following, everyMs: FOLLOW_MS });
  const filter = (name: string) => ({
    value: query.get(name) ?? "",
    onChange: (value: string) => setQuery({ [name]: value }),
  });
  // The log outlives a bot that was removed.
  const names = [...new Set([...bots.map(({ name }) => name), ...query.getAll("bot")])];

  return (
    <>
      <Toolbar label={m.filters}>
        <Search label={m.search} {...filter("text")} />
        <Filter label={m.level} options={[["", m.allLevels], ...Object.entries(m.from)]} {...filter("level")} />
        <Filter label={m.area} options={[["", m.allAreas], ...Object.entries(m.areas)]} {...filter("area")} />
        <Filter
          label={m.bot}
          options={[["", m.allBots], ...names.map((name): [string, string] => [name, name])]}
          {...filter("bot")}
        />
        <CheckField label={m.follow} checked={following} onChange={setFollowing} />
        {NARROWINGS.filter((name) => query.has(name)).map((name) => (
          <Narrowing
            key={name}
            text={`${m.narrowings[name]} ${query.get(name) ?? ""}`}
            onDrop={() => setQuery({ [name]: undefined })}
          />
        ))}
      </Toolbar>
      <Pending resource={resource} />
      {rows?.length === 0 && <Empty title={filters ? m.noMatch : m.none} hint={m.noneHint} />}
      {rows && rows.length > 0 && (
        <ol class="log-lines bare" aria-label={m.lines} tabIndex={0}>
          {rows.map((line) => (
            <Line key={line.id} line={line} />
          ))}
        </ol>
      )}
      <Pager {...pager} />
    </>
  );
}

function Line({ line }: { line: Schemas["LogLine"] }) {
  const m = useDiagnosticsText().logs;
  const { ts, level, area, bot, mount, conversation, round, message } = line;
  const only = (text: string, narrowing: object) => (
    <button class="link" title={m.only} onClick={() => setQuery({ bot: bot ?? undefined, ...narrowing })}>
      {text}
    </button>
  );
  return (
    <li>
      <Time ms={ts} exact />
      <Badge tone={TONES[level]}>{m.levels[level]}</Badge>
      <pre>{message}</pre>
      <small class="row">
        {m.areas[area]}
        {bot && only(bot, {})}
        {mount && only(mount, { mount })}
        {conversation && only(conversation, { conversation })}
        {typeof round === "number" && only(`${m.narrowings.round} ${round}`, { round })}
      </small>
    </li>
  );
}
