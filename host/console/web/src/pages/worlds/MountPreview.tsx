import type { Preview } from "../../api/types";
import type { Resource } from "../../lib/useResource";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import type { Kept } from "./api";
import { ToolSummary } from "./ToolSummary";
import { useMountText, useWorldsText } from "./strings";

export function MountPreview({ preview, kept }: { preview: Resource<Preview>; kept?: Kept | null }) {
  const m = useMountText();
  const worlds = useWorldsText();
  const { data } = preview;
  const edited = kept?.prompts.world;
  const prompt = edited ?? data?.prompt;
  return (
    <Section level={3} title={m.preview}>
      <Pending resource={preview} label={m.compiling} title={m.previewFailed} />
      {data && (
        <div class="inset stack tight">
          {data.tools.length === 0 && <p class="muted">{worlds.noTools}</p>}
          {data.tools.map((tool) => (
            <ToolSummary key={tool.name} tool={tool} />
          ))}
          {prompt && (
            <details open>
              <summary>{edited === undefined ? m.prompt : m.yourPrompt}</summary>
              <pre class="block">{prompt}</pre>
            </details>
          )}
          {Boolean(kept?.letIn.length) && <small>{m.withoutState}</small>}
          <small>{m.cost(data.tokens)}</small>
        </div>
      )}
    </Section>
  );
}
