import { useWords } from "../i18n/words";
import { duration } from "../lib/format";
import { Badge } from "../ui/Badge";
import { Exact } from "../ui/Exact";
import { Facts } from "../ui/Facts";
import { useInboxText } from "./strings";

type Level = "read-only" | "workspace-write" | "full";

/** The `arguments` of an approval of the kind `process`. The host writes them, from the plugin's command. */
export interface Command {
  program: string;
  arguments: string[];
  directory: string;
  environment: string[];
  secrets: string[];
  confined: boolean;
  grantedLevel: Level;
  level: Level;
  network: boolean;
  background: boolean;
  input: string | null;
  timeLimitMs: number | null;
  reason: string | null;
  /** What it has written that is set aside until the answer. Without these, it has not started yet. */
  files?: { path: string; text: string }[];
}

export function FileFacts({ command }: { command: Command }) {
  const m = useInboxText().process;
  return (
    <>
      {command.files?.map(({ path, text }) => (
        <div class="stack tight" key={path}>
          {words([path])}
          <pre class="block">
            <Exact text={text} />
          </pre>
        </div>
      ))}
      <Facts
        items={[
          [m.command, words([command.program])],
          [m.arguments, words(command.arguments) ?? m.none],
          [m.reason, command.reason ? <Reason text={command.reason} /> : m.none],
        ]}
      />
    </>
  );
}

export function ProcessFacts({ command }: { command: Command }) {
  const m = useInboxText().process;
  const { confined, level, grantedLevel, input, timeLimitMs, reason } = command;
  const unconfined = !confined && <Badge tone="bad">{m.unconfined}</Badge>;
  const access =
    level === grantedLevel ? (
      m.levels[level]
    ) : (
      <Badge tone="warn">{`${m.levels[grantedLevel]} → ${m.levels[level]}`}</Badge>
    );
  const fed = input ? (
    <pre class="block">
      <Exact text={input} />
    </pre>
  ) : (
    m.none
  );

  return (
    <Facts
      items={[
        [m.command, words([command.program])],
        [m.arguments, words(command.arguments) ?? m.none],
        [m.directory, words([command.directory])],
        [m.environment, words(command.environment)],
        [m.secrets, words(command.secrets)],
        [m.level, unconfined || access],
        [m.network, unconfined || (command.network ? <Badge tone="warn">{m.yes}</Badge> : m.no)],
        [m.background, command.background ? m.outlives : m.no],
        [m.input, input === null ? <Badge tone="warn">{m.openInput}</Badge> : fed],
        [m.timeLimit, timeLimitMs === null ? m.none : duration(timeLimitMs)],
        [m.reason, reason ? <Reason text={reason} /> : m.none],
      ]}
    />
  );
}

/** The plugin's own, or else a model's words, which no catalogue has. */
function Reason({ text }: { text: string }) {
  const { label } = useWords();
  return <Exact text={label(text)} />;
}

/** Each in a box of its own, so that it is plain where one ends and the next begins. */
function words(list: string[]) {
  if (list.length === 0) return undefined;
  return (
    <ol class="bare words">
      {list.map((word, index) => (
        <li key={index}>
          <Exact text={word} />
        </li>
      ))}
    </ol>
  );
}
