import { useMemo, useState } from "preact/hooks";
import { api } from "../../api";
import type { JsonObject, Plugin, PluginUpdate, World } from "../../api/types";
import { useFormAction, useLabels } from "../../forms/labels";
import { SchemaForm } from "../../forms/SchemaForm";
import { blankObject, hasFields, memberOf, shapeOf } from "../../forms/shape";
import { PluginWords } from "../../i18n/words";
import { useResource } from "../../lib/useResource";
import { Dialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { toast } from "../../ui/toast";
import { worldApi } from "./api";
import { GrantList } from "./GrantList";
import { filledSecrets, SecretFields } from "./MountFields";
import { useMountText } from "./strings";
import { useUpgradeText } from "./upgrade-strings";

interface Props {
  bot: string;
  world: World;
  update: PluginUpdate;
  onClose: () => void;
}

/** Upgrades a World or the Persona, with the settings and secrets of the new version. */
export function UpgradeDialog(props: Props) {
  const plugins = useResource(api.plugins);
  const plugin = plugins.data?.plugins.find(({ digest }) => digest === props.update.digest);
  if (!plugin) return <Pending resource={plugins} />;
  return (
    <PluginWords plugin={plugin.id} digest={plugin.digest}>
      <UpgradeForm {...props} plugin={plugin} />
    </PluginWords>
  );
}

function isRefused(schema: unknown, key: string): boolean {
  if (!schema) return true;
  const isClosed = memberOf(schema, "additionalProperties") === false && !memberOf(schema, "patternProperties");
  return isClosed && memberOf(memberOf(schema, "properties"), key) === undefined;
}

function UpgradeForm({ bot, world, update, plugin, onClose }: Props & { plugin: Plugin }) {
  const m = useUpgradeText();
  const mount = useMountText();
  const shape = useMemo(() => shapeOf(plugin.settingsSchema), [plugin.settingsSchema]);
  const action = useFormAction(shape);
  const labelOf = useLabels(shapeOf(world.settingsSchema));
  // As it was when the dialog opened.
  const [{ revision, config: before }] = useState(world);
  const dropped = Object.keys(before).filter((key) => isRefused(plugin.settingsSchema, key));
  const [config, setConfig] = useState(() => {
    const kept = Object.entries(before as JsonObject).filter(([key]) => !dropped.includes(key));
    return { ...blankObject(shape), ...Object.fromEntries(kept) };
  });
  const [secrets, setSecrets] = useState<ReadonlyMap<string, string>>(new Map());
  const approve = update.grants.length > 0;
  const declared = plugin.secrets.filter(({ name }) => !world.revoked.includes(`secret:${name}`));

  async function upgrade() {
    const request = { plugin: world.plugin, digest: plugin.digest, approve, revision, config };
    const { version } = await worldApi(bot, world.id).mount({ ...request, secrets: filledSecrets(secrets) });
    toast(m.upgraded(world.id, version ?? ""));
    onClose();
  }
  function change(next: JsonObject) {
    action.reset();
    setConfig(next);
  }

  return (
    <Dialog
      title={m.title(world.id, plugin.version ?? "")}
      confirm={approve ? m.approveUpgrade : m.upgrade}
      action={action}
      onConfirm={upgrade}
      onClose={onClose}
    >
      <p class="muted">{m.hint}</p>
      {approve && (
        <Section level={3} title={m.newGrants}>
          <div class="requested">
            <GrantList grants={update.grants} />
          </div>
        </Section>
      )}
      {declared.length > 0 && (
        <Section level={3} title={mount.secrets}>
          <SecretFields declared={declared} set={world.secretsSet} values={secrets} onChange={setSecrets} />
        </Section>
      )}
      {dropped.length > 0 && (
        <Notice tone="info">{m.dropped(dropped.map((key) => labelOf(key) ?? key).join(", "))}</Notice>
      )}
      {hasFields(shape) && (
        <Section level={3} title={mount.settings}>
          <SchemaForm shape={shape} value={config} onChange={change} />
        </Section>
      )}
    </Dialog>
  );
}
