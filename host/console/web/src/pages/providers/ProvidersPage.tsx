import { useState } from "preact/hooks";
import type { HostPageProps } from "../../app/page-props";
import { SettingNames } from "../../app/SettingNames";
import { useMessages } from "../../i18n";
import { useResource } from "../../lib/useResource";
import { BotPicker, pickedBot } from "../../ui/BotPicker";
import { Icon } from "../../ui/Icon";
import { PageHeader } from "../../ui/PageHeader";
import { Pending } from "../../ui/states";
import { Toolbar } from "../../ui/Toolbar";
import { providerApi, type Provider } from "./api";
import { ProviderCard } from "./ProviderCard";
import { ProviderDialog } from "./ProviderDialog";
import { StoredKeys } from "./StoredKeys";
import { useProviderText } from "./strings";

export function ProvidersPage(props: HostPageProps) {
  const m = useProviderText();
  const { pages, common } = useMessages();
  const resource = useResource(providerApi.list);
  const catalogue = resource.data;
  const [editing, setEditing] = useState<{ provider?: Provider }>();
  const bot = pickedBot(props);
  const providers =
    catalogue?.providers.toSorted((a, b) => Number(a.kind === "offline") - Number(b.kind === "offline")) ?? [];

  return (
    <SettingNames>
      <PageHeader title={pages.providers} detail={bot && m.choosingFor(bot.name)}>
        <Toolbar label={common.actions}>
          <BotPicker {...props} />
          <button class="primary" disabled={!catalogue} onClick={() => setEditing({})}>
            <Icon name="plus" /> {m.add}
          </button>
        </Toolbar>
      </PageHeader>
      <div class="page-scroll stack">
        <Pending resource={resource} />
        <div class="cards">
          {providers.map((provider) => (
            <ProviderCard
              // A test says nothing of settings that were changed since, also elsewhere.
              key={`${provider.name} ${provider.revision}`}
              provider={provider}
              bots={props.bots}
              bot={bot}
              onEdit={() => setEditing({ provider })}
            />
          ))}
        </div>
        {catalogue && <StoredKeys providers={providers} />}
      </div>
      {catalogue && editing && (
        <ProviderDialog catalogue={catalogue} {...editing} onClose={() => setEditing(undefined)} />
      )}
    </SettingNames>
  );
}
