import { Section } from "../../ui/Section";
import { Incidents } from "./Incidents";
import { Limits } from "./Limits";
import type { MountProps } from "./mount";
import { RevocableGrant } from "./RevocableGrant";
import { useWorldText } from "./strings";

export function Access({ bot, world }: MountProps) {
  const m = useWorldText();
  return (
    <div class="stack narrow">
      <Section title={m.grants}>
        {world.grants.length === 0 ? (
          <p class="muted">{m.noGrants}</p>
        ) : (
          <ul class="bare card divided">
            {world.grants.map((grant) => (
              <li key={grant.id} class="stack tight">
                <RevocableGrant bot={bot.name} world={world} grant={grant} />
              </li>
            ))}
          </ul>
        )}
      </Section>
      <Section title={m.incidents}>
        <Incidents incidents={world.incidents} />
      </Section>
      <Limits bot={bot.name} world={world} />
    </div>
  );
}
