import type { Grant } from "../../api/types";

export function GrantList({ grants }: { grants: Grant[] }) {
  return (
    <ul class="bare stack tight">
      {grants.map(({ id, description }) => (
        <li key={id}>
          <code>{id}</code> {description}
        </li>
      ))}
    </ul>
  );
}
