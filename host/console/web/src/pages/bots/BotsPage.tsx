import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function BotsPage() {
  return <PageHeader title={useMessages().pages.bots} />;
}
