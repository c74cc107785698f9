import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function ProvidersPage() {
  return <PageHeader title={useMessages().pages.providers} />;
}
