import { useState } from "preact/hooks";
import type { JsonObject, World } from "../../api/types";
import { Form } from "../../forms/Form";
import { useFormAction } from "../../forms/labels";
import { SchemaForm } from "../../forms/SchemaForm";
import { hasFields, shapeOf } from "../../forms/shape";
import { useEdit, type Revised } from "../../forms/useEdit";
import { useMessages } from "../../i18n";
import { Confirm } from "../../ui/Confirm";
import { CheckField } from "../../ui/inputs";
import { Section } from "../../ui/Section";
import { PERSONA, worldApi } from "../worlds/api";
import { filledSecrets, PrefixField, SecretFields } from "../worlds/MountFields";
import { useMountText } from "../worlds/strings";
import { WorldError } from "../worlds/WorldTrouble";
import { servingVersion, type MountProps } from "./mount";
import { announceSave, SaveBar } from "./SaveBar";
import { useSecretDrafts } from "./secret-drafts";
import { useWorldText } from "./strings";

interface Values {
  config: JsonObject;
  toolPrefix: string;
}

function textOf({ config, toolPrefix }: { config: object; toolPrefix: string }): string {
  return JSON.stringify({ config, toolPrefix });
}

function revised(world: World): Revised {
  return { text: textOf(world), revision: world.revision };
}

export function Settings(props: MountProps) {
  const m = useWorldText();
  const mount = useMountText();
  const { common } = useMessages();
  const { bot, world, page } = props;
  const routes = worldApi(bot.name, world.id);
  const key = `settings/${bot.name}/${world.id}/${world.plugin}`;
  const [secrets, setSecrets] = useSecretDrafts(key);
  const [asJson, setAsJson] = useState(false);
  const [removing, setRemoving] = useState<string>();
  // A new number gives the fields a fresh start, with nothing half typed.
  const [attempt, setAttempt] = useState(0);
  const edit = useEdit(key, revised(world), async ({ text, revision }) => {
    const same = { ...servingVersion(world), revision };
    const saved = await routes.mount({ ...same, ...(JSON.parse(text) as Values), secrets: filledSecrets(secrets) });
    announceSave(saved);
    return revised(saved);
  });

  const shape = shapeOf(world.settingsSchema, page.data?.settingsSchema);
  const action = useFormAction(asJson ? { kind: "json" } : shape);
  const values = JSON.parse(edit.text) as Values;
  const dirty = edit.dirty || secrets.size > 0;
  const editable = hasFields(shape) || Object.keys(world.config).length > 0;

  async function save(write = edit.save) {
    await write();
    setSecrets();
  }
  function change(changed: Partial<Values>) {
    action.reset();
    edit.setText(textOf({ ...values, ...changed }));
  }
  function discard() {
    action.reset();
    edit.discard();
    setSecrets();
    setAttempt(attempt + 1);
  }
  const removeButton = (name: string) => (
    <button type="button" class="danger" aria-label={m.removeSecret(name)} onClick={() => setRemoving(name)}>
      {common.remove}
    </button>
  );

  return (
    <>
      <Form class="stack narrow" aria-label={m.tabs.settings} onSubmit={() => action.run(save)}>
        <WorldError bot={bot.name} world={world} />
        <div class="card stack">
          {editable ? (
            <SchemaForm
              key={attempt}
              shape={asJson || !hasFields(shape) ? { kind: "json" } : shape}
              value={values.config}
              onChange={(config) => change({ config })}
            />
          ) : (
            <p class="muted">{m.noSettings}</p>
          )}
        </div>
        {world.secrets.length > 0 && (
          <Section title={mount.secrets}>
            <div class="card stack tight">
              <SecretFields
                declared={world.secrets}
                set={world.secretsSet}
                values={secrets}
                onChange={(typed) => {
                  action.reset();
                  setSecrets(typed);
                }}
                beside={removeButton}
              />
            </div>
          </Section>
        )}
        {world.id !== PERSONA && (
          <div class="card">
            <PrefixField value={values.toolPrefix} onChange={(toolPrefix) => change({ toolPrefix })} />
          </div>
        )}
        <SaveBar
          action={action}
          dirty={dirty}
          stale={edit.stale}
          onDiscard={discard}
          onOverwrite={() => save(edit.overwrite)}
        >
          {hasFields(shape) && shape.kind === "object" && (
            <CheckField label={m.asJson} checked={asJson} onChange={setAsJson} />
          )}
        </SaveBar>
      </Form>
      {/* Outside the form, because it is a form too. */}
      {removing && (
        <Confirm
          title={m.removeSecretTitle(removing)}
          confirm={common.remove}
          onConfirm={() => routes.removeSecret(removing)}
          onClose={() => setRemoving(undefined)}
        >
          <p>{m.removeSecretHint}</p>
        </Confirm>
      )}
    </>
  );
}
