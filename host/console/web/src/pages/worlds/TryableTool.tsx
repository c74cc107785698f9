import { useState } from "preact/hooks";
import { api } from "../../api";
import type { Tool, ToolOutcome } from "../../api/types";
import { Form } from "../../forms/Form";
import { fieldsOf, valuesOf, type Drafts } from "../../forms/schema";
import { SchemaFields } from "../../forms/SchemaFields";
import { useMessages } from "../../i18n";
import { useAction } from "../../lib/useAction";
import { Badge } from "../../ui/Badge";
import { ErrorNotice } from "../../ui/Notice";
import { PolicySelect } from "./PolicySelect";
import { ToolSummary } from "./ToolSummary";
import { useWorldsText } from "./strings";

interface Props {
  bot: string;
  world: string;
  tool: Tool;
}

export function TryableTool(props: Props) {
  const m = useWorldsText();
  const [open, setOpen] = useState(false);
  const change = useAction();
  const { bot, world, tool } = props;
  return (
    <div class="stack tight">
      <div class="row top">
        <ToolSummary tool={tool} />
        <PolicySelect
          tool={tool}
          onChange={(policy) => change.run(() => api.setPolicy(bot, world, tool.name, policy))}
        />
        <button aria-label={m.tryTool(tool.name)} aria-expanded={open} onClick={() => setOpen(!open)}>
          {m.try}
        </button>
      </div>
      <ErrorNotice error={change.error} />
      {open && <TryForm {...props} />}
    </div>
  );
}

function TryForm({ bot, world, tool }: Props) {
  const m = useWorldsText();
  const common = useMessages().common;
  const [drafts, setDrafts] = useState<Drafts>(new Map());
  const [outcome, setOutcome] = useState<ToolOutcome>();
  const action = useAction();
  const fields = fieldsOf(tool.parameters);

  async function call() {
    setOutcome(undefined);
    setOutcome(await api.callTool(bot, world, tool.name, valuesOf(fields, drafts)));
  }

  return (
    <Form class="inset stack tight" aria-label={m.tryTool(tool.name)} onSubmit={() => action.run(call)}>
      <SchemaFields fields={fields} drafts={drafts} onChange={setDrafts} />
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
          <pre class="block">{outcome.text}</pre>
        </div>
      )}
    </Form>
  );
}
