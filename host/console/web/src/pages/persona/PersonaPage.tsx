import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function PersonaPage() {
  return <PageHeader title={useMessages().pages.persona} />;
}
