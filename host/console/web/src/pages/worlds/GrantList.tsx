import type { Grant } from "../../api/types";
import { useWords } from "../../i18n/words";
import { Exact } from "../../ui/Exact";
import { Hint } from "../../ui/Hint";

export function GrantList({ grants }: { grants: Grant[] }) {
  return (
    <ul class="bare stack tight">
      {grants.map((grant) => (
        <li key={grant.id}>
          <GrantText grant={grant} />
        </li>
      ))}
    </ul>
  );
}

export function GrantText({ grant }: { grant: Grant }) {
  const words = useWords();
  return (
    <>
      <Hint text={words.host(grant.description)} />
      <small class="grant-id mono">
        <Exact text={grant.id} />
      </small>
    </>
  );
}
