import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function UsagePage() {
  return <PageHeader title={useMessages().pages.usage} />;
}
