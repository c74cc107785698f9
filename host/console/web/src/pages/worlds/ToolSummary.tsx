import type { Tool } from "../../api/types";
import { Badge } from "../../ui/Badge";

export function ToolSummary({ tool }: { tool: Tool }) {
  return (
    <div class="grow">
      <div class="row wrap">
        <code>{tool.name}</code>
        {tool.tags.map((tag) => (
          <Badge key={tag}>{tag}</Badge>
        ))}
      </div>
      <p class="muted plain">{tool.description}</p>
    </div>
  );
}
