import { useMessages } from "../i18n";
import { Icon } from "./Icon";
import { toast } from "./toast";

/** Text as it is, in a box that scrolls when it is long. */
export function CodeBlock({ label, text }: { label: string; text: string }) {
  return (
    <div class="code-block">
      <pre class="block" tabIndex={0} role="group" aria-label={label}>
        {text}
      </pre>
      <Copy text={text} />
    </div>
  );
}

export function Copy({ text }: { text: string }) {
  const m = useMessages().common;
  // Browsers give the clipboard only to pages on HTTPS or on this machine.
  if (!isSecureContext) return null;
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => toast(m.copied),
      () => toast(m.copyFailed, "bad"),
    );
  return (
    <button type="button" class="quiet" aria-label={m.copy} title={m.copy} onClick={() => void copy()}>
      <Icon name="copy" />
    </button>
  );
}
