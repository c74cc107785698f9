import type { Tool, ToolPolicy } from "../../api/types";
import { useWorldsText } from "./strings";

const POLICIES: ToolPolicy[] = ["allow", "ask", "deny", "off"];

/** Shows the policy that the host reports, never one that it has yet to accept. */
export function PolicySelect({ tool, onChange }: { tool: Tool; onChange: (policy: ToolPolicy) => void }) {
  const m = useWorldsText();
  return (
    <select
      class="policy"
      aria-label={m.policyOf(tool.name)}
      title={m.policyHints[tool.policy]}
      value={tool.policy}
      onChange={(event) => onChange(event.currentTarget.value as ToolPolicy)}
    >
      {POLICIES.map((policy) => (
        <option key={policy} value={policy} title={m.policyHints[policy]}>
          {m.policies[policy]}
        </option>
      ))}
    </select>
  );
}
