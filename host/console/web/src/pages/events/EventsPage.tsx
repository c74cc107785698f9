import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function EventsPage() {
  return <PageHeader title={useMessages().pages.events} />;
}
