import { useCallback } from "preact/hooks";
import { LIMITS } from "../../api/limits";
import { useResource } from "../../lib/useResource";
import { Facts } from "../../ui/Facts";
import { worldApi, type Kept } from "./api";
import { useKeptText } from "./kept-strings";

const NAME = new RegExp(`^${LIMITS.idPattern}$`);

/** What a plugin has left under an id. It is null while that is no possible id. */
export function useKept(bot: string, id: string, plugin: string) {
  const load = useCallback(
    async (signal: AbortSignal) => (NAME.test(id) ? worldApi(bot, id).kept(plugin, signal) : null),
    [bot, id, plugin],
  );
  return useResource(load, { live: false });
}

/** Secrets are not counted, since their fields say which are set. */
export function isAnyKept({ stateEntries, privateFiles, prompts, config, tools, revoked }: Kept): boolean {
  return (
    stateEntries > 0 || privateFiles || [prompts, config, tools, revoked].some((all) => Object.keys(all).length > 0)
  );
}

export function KeptFacts({ kept }: { kept: Kept }) {
  const m = useKeptText();
  const policies = Object.entries(kept.tools).map(([tool, policy]) => `${tool}: ${policy}`);
  return (
    <Facts
      items={[
        [m.letIn, kept.letIn.map(({ id, name }) => (name ? `${name} (${id})` : id)).join(", ")],
        [m.prompts, Object.keys(kept.prompts).join(", ")],
        [m.settings, Object.keys(kept.config).join(", ")],
        [m.policies, policies.join(", ")],
        [m.revoked, kept.revoked.join(", ")],
        [m.state, kept.stateEntries > 0 && m.entries(kept.stateEntries)],
        [m.privateFolder, kept.privateFiles && m.hasFiles],
      ]}
    />
  );
}
