import { duration } from "../../lib/format";
import { Notice } from "../../ui/Notice";
import type { TestResult } from "./api";
import { useProviderText } from "./strings";

const MOST_QUOTED = 300;

export function TestReport({ result: { callsTools, elapsedMs, window, text } }: { result: TestResult }) {
  const m = useProviderText();
  if (callsTools)
    return (
      <Notice tone="good" title={m.works}>
        {m.worksHint(duration(elapsedMs))} {window ? m.windowIs(window) : m.windowUnknown}
      </Notice>
    );
  return (
    <Notice tone="warn" title={m.noTools}>
      {m.noToolsHint}
      {text && <pre class="block">{text.slice(0, MOST_QUOTED)}</pre>}
    </Notice>
  );
}
