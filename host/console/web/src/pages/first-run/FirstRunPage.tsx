import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function FirstRunPage() {
  return <PageHeader title={useMessages().pages.welcome} />;
}
