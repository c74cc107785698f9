import { useCallback } from "preact/hooks";
import type { World } from "../../api/types";
import { useLabels } from "../../forms/labels";
import { shapeOf } from "../../forms/shape";
import { inWords } from "../../forms/words";
import { PluginWords } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { ConfirmButton } from "../../ui/Confirm";
import { Facts } from "../../ui/Facts";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { worldApi } from "./api";
import { useUpgradeText } from "./upgrade-strings";

interface Props {
  bot: string;
  world: World;
}

export function RollBack({ bot, world }: Props) {
  const m = useUpgradeText();
  async function rollBack() {
    const { version, error } = await worldApi(bot, world.id).rollBack();
    // Otherwise the mount's own error says how it ended.
    if (!error) toast(m.rolledBack(world.id, version ?? ""));
  }
  return (
    <ConfirmButton title={m.rollBackTitle(world.id)} confirm={m.rollBack} onConfirm={rollBack}>
      <PluginWords plugin={world.plugin} digest={world.digest}>
        <Changes bot={bot} world={world} />
      </PluginWords>
    </ConfirmButton>
  );
}

function Changes({ bot, world }: Props) {
  const m = useUpgradeText();
  const labelOf = useLabels(shapeOf(world.settingsSchema));
  const changes = useResource(
    useCallback((signal: AbortSignal) => worldApi(bot, world.id).rollbackChanges(signal), [bot, world.id]),
    { live: false },
  );
  if (!changes.data) return <Pending resource={changes} />;
  const { version, settings, restoredSecrets, deletedSecrets } = changes.data;
  return (
    <>
      <p>{m.goesBack(version, world.version ?? "")}</p>
      <p>{m.stateGoesBack}</p>
      <Facts
        items={[
          [m.settingsBack, settings.map((key) => labelOf(key) ?? inWords(key)).join(", ")],
          [m.secretsBack, restoredSecrets.join(", ")],
          [m.secretsDeleted, deletedSecrets.join(", ")],
        ]}
      />
    </>
  );
}
