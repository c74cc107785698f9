import type { Grant } from "../../api/types";
import { Hint } from "../../ui/Hint";

export function GrantList({ grants }: { grants: Grant[] }) {
  return (
    <ul class="bare stack tight">
      {grants.map(({ id, description }) => (
        <li key={id}>
          <code>{id}</code> <Hint text={description} />
        </li>
      ))}
    </ul>
  );
}
