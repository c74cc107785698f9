import { useMessages } from "../../i18n";
import { PageHeader } from "../../ui/PageHeader";

export function DiagnosticsPage() {
  return <PageHeader title={useMessages().pages.diagnostics} />;
}
