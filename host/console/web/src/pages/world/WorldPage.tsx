import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function WorldPage() {
  return <PageHeader title={useMessages().pages.worlds} />;
}
