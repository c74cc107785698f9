import type { ToolPolicy } from "../../api/types";
import { useWorldText } from "./strings";

const POLICIES: ToolPolicy[] = ["allow", "ask", "deny", "off"];

interface Props {
  label: string;
  policy: ToolPolicy;
  onChange: (policy: ToolPolicy) => void;
}

/** Shows the policy that the host reports, never one that it has yet to accept. */
export function PolicySelect({ label, policy, onChange }: Props) {
  const m = useWorldText();
  return (
    <select
      class="policy"
      aria-label={label}
      title={m.policyHints[policy]}
      value={policy}
      onChange={(event) => onChange(event.currentTarget.value as ToolPolicy)}
    >
      {POLICIES.map((each) => (
        <option key={each} value={each} title={m.policyHints[each]}>
          {m.policies[each]}
        </option>
      ))}
    </select>
  );
}
