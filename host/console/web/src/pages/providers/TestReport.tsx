import { duration } from "../../lib/format";
import { Hint } from "../../ui/Hint";
import { Notice } from "../../ui/Notice";
import type { TestResult } from "./api";
import { useProviderText } from "./strings";

const MOST_QUOTED = 300;

export function TestReport({ result }: { result: TestResult }) {
  const m = useProviderText();
  return (
    <>
      <Verdict result={result} />
      {result.ollamaWindowToSet && (
        <Notice tone="warn" title={m.smallWindow}>
          <Hint text={m.smallWindowHint(result.ollamaWindowToSet)} />
        </Notice>
      )}
    </>
  );
}

function Verdict({ result }: { result: TestResult }) {
  const m = useProviderText();
  const { callsTools, heedsEvents, toolsSent, pictureSent, elapsedMs, window, text } = result;
  if (heedsEvents)
    return (
      <Notice tone="good" title={m.works}>
        {m.worksHint(duration(elapsedMs))} {m.sent(toolsSent, pictureSent)}{" "}
        {window ? m.windowIs(window) : m.windowUnknown}
      </Notice>
    );
  if (callsTools)
    return (
      <Notice tone="warn" title={m.unheeded}>
        {m.unheededHint}
      </Notice>
    );
  return (
    <Notice tone="warn" title={m.noTools}>
      {m.noToolsHint}
      {text && <pre class="block">{text.slice(0, MOST_QUOTED)}</pre>}
    </Notice>
  );
}
