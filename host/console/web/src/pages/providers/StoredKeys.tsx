import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { ConfirmButton } from "../../ui/Confirm";
import { Section } from "../../ui/Section";
import { Pending } from "../../ui/states";
import { Table } from "../../ui/Table";
import { providerApi, type Provider } from "./api";
import { useProviderText } from "./strings";

export function StoredKeys({ providers }: { providers: Provider[] }) {
  const m = useProviderText();
  const { common } = useMessages();
  const stored = useResource(providerApi.secrets);
  // Names with dots belong to mounts, and are on their Worlds' pages.
  const names = stored.data?.secrets.filter((name) => !name.includes(".")) ?? [];
  const users = (secret: string) =>
    providers
      .filter(({ settings }) => settings.secret === secret)
      .map(({ name }) => name)
      .join(", ");
  if (names.length === 0) return stored.error ? <Pending resource={stored} /> : null;
  return (
    <Section title={m.keys}>
      <small>{m.keysHint}</small>
      <Table
        label={m.keys}
        stacked
        rows={names}
        rowKey={(name) => name}
        columns={[
          { title: common.name, cell: (name) => <span class="mono">{name}</span> },
          { title: m.usedBy, kind: "text", cell: (name) => users(name) || <span class="muted">{m.unused}</span> },
          {
            title: common.actions,
            kind: "actions",
            cell: (name) => (
              <ConfirmButton
                label={`${common.remove} ${name}`}
                title={m.removeTitle(name)}
                confirm={common.remove}
                onConfirm={() => providerApi.removeSecret(name)}
              >
                <p>{m.removeKeyHint}</p>
              </ConfirmButton>
            ),
          },
        ]}
      />
    </Section>
  );
}
