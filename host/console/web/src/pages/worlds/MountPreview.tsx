import type { Preview } from "../../api/types";
import type { Resource } from "../../lib/useResource";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { ToolSummary } from "./ToolSummary";
import { useMountText, useWorldsText } from "./strings";

export function MountPreview({ preview }: { preview: Resource<Preview> }) {
  const m = useMountText();
  const worlds = useWorldsText();
  const { data } = preview;
  return (
    <Section level={3} title={m.preview}>
      <Pending resource={preview} label={m.compiling} title={m.previewFailed} />
      {data && (
        <div class="inset stack tight">
          {data.tools.length === 0 && <p class="muted">{worlds.noTools}</p>}
          {data.tools.map((tool) => (
            <ToolSummary key={tool.name} tool={tool} />
          ))}
          {data.prompt && (
            <details open>
              <summary>{m.prompt}</summary>
              <pre class="block">{data.prompt}</pre>
            </details>
          )}
          <small>{m.cost(data.tokens)}</small>
        </div>
      )}
    </Section>
  );
}
