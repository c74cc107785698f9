import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function MemoryPage() {
  return <PageHeader title={useMessages().pages.memory} />;
}
