import type { ToolPolicy } from "../../api/types";
import { useWorldText } from "./strings";

const POLICIES: ToolPolicy[] = ["allow", "ask", "deny", "off"];

interface Props {
  label: string;
  policy: ToolPolicy;
  /** Offers to have none of its own, which would mean this one. */
  byDefault?: ToolPolicy;
  isOwn?: boolean;
  onChange: (policy?: ToolPolicy) => void;
}

/** Shows the policy that the host reports, never one that it has yet to accept. */
export function PolicySelect({ label, policy, byDefault, isOwn = true, onChange }: Props) {
  const m = useWorldText();
  return (
    <select
      class="policy"
      aria-label={label}
      title={m.policyHints[policy]}
      value={isOwn ? policy : ""}
      onChange={(event) => onChange(POLICIES.find((each) => each === event.currentTarget.value))}
    >
      {byDefault && <option value="">{m.byDefault(m.policies[isOwn ? byDefault : policy])}</option>}
      {POLICIES.map((each) => (
        <option key={each} value={each} title={m.policyHints[each]}>
          {m.policies[each]}
        </option>
      ))}
    </select>
  );
}
