import { useState } from "preact/hooks";
import type { Schemas, Tool, World } from "../../api/types";
import { Form } from "../../forms/Form";
import { SchemaForm } from "../../forms/SchemaForm";
import { blankObject, shapeOf } from "../../forms/shape";
import { useMessages } from "../../i18n";
import { PluginWords } from "../../i18n/words";
import { useAction } from "../../lib/useAction";
import { Badge } from "../../ui/Badge";
import { CodeBlock } from "../../ui/Code";
import { ErrorNotice } from "../../ui/Notice";
import { Empty } from "../../ui/states";
import { PERSONA, worldApi } from "../worlds/api";
import { useWorldsText } from "../worlds/strings";
import { ToolSummary } from "../worlds/ToolSummary";
import { Guests } from "./Guests";
import type { MountProps } from "./mount";
import { PolicySelect } from "./PolicySelect";
import { useWorldText } from "./strings";

interface Props {
  routes: ReturnType<typeof worldApi>;
  tool: Tool;
}

export function Tools({ bot, world }: MountProps) {
  const m = useWorldText();
  const { noTools } = useWorldsText();
  const action = useAction();
  const routes = worldApi(bot.name, world.id);
  return (
    <div class="stack">
      {world.id !== PERSONA && <Guests bot={bot.name} world={world} />}
      <div class="card stack tight">
        <div class="deed">
          <div class="grow">
            <strong>{m.otherTools}</strong>
            <p class="muted">{m.otherToolsHint}</p>
          </div>
          <PolicySelect
            label={m.otherTools}
            policy={world.defaultPolicy}
            onChange={(policy) => action.run(() => routes.setPolicy("*", policy))}
          />
        </div>
        <ErrorNotice error={action.error} />
      </div>
      {world.tools.length === 0 ? (
        <Empty title={noTools} />
      ) : (
        <ul class="bare card divided" aria-label={m.tools}>
          {world.tools.map((tool) => (
            <ToolRow key={tool.name} routes={routes} tool={tool} world={world} />
          ))}
        </ul>
      )}
    </div>
  );
}

function ToolRow({ routes, tool, world }: Props & { world: World }) {
  const m = useWorldText();
  const [open, setOpen] = useState(false);
  const change = useAction();
  return (
    <li class="stack tight">
      <div class="deed">
        <ToolSummary tool={tool} />
        <PolicySelect
          label={m.policyOf(tool.name)}
          policy={tool.policy}
          byDefault={world.defaultPolicy}
          isOwn={Object.hasOwn(world.policies, tool.name.slice(world.toolPrefix.length))}
          onChange={(policy) => change.run(() => routes.setPolicy(tool.name, policy))}
        />
        <button aria-label={m.tryTool(tool.name)} aria-expanded={open} onClick={() => setOpen(!open)}>
          {m.try}
        </button>
      </div>
      <ErrorNotice error={change.error} />
      {open && <TryForm routes={routes} tool={tool} />}
    </li>
  );
}

function TryForm({ routes, tool }: Props) {
  const m = useWorldText();
  const { common } = useMessages();
  const shape = shapeOf(tool.parameters);
  const [values, setValues] = useState(() => blankObject(shape));
  const [outcome, setOutcome] = useState<Schemas["ToolAnswer"]>();
  const action = useAction();

  async function call() {
    setOutcome(undefined);
    setOutcome(await routes.callTool(tool.name, values));
  }

  return (
    <Form class="inset stack tight" aria-label={m.tryTool(tool.name)} onSubmit={() => action.run(call)}>
      {/* A tool is shown as the model reads it. */}
      <PluginWords>
        <SchemaForm shape={shape} value={values} onChange={setValues} />
      </PluginWords>
      <div class="row">
        <button class="primary" aria-busy={action.busy}>
          {m.run}
        </button>
        <small>{m.tryHint}</small>
      </div>
      <ErrorNotice error={action.error} />
      {outcome && (
        <div role="status" aria-label={common.result}>
          {outcome.failed && <Badge tone="bad">{common.failed}</Badge>}
          <CodeBlock label={tool.name} text={outcome.text} />
        </div>
      )}
    </Form>
  );
}
