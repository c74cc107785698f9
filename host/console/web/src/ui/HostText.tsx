import { useWords } from "../i18n/words";
import { Hint } from "./Hint";

/** A message that the host worded: an error, an alarm, a lamp's hint. Its lines are kept, and it never becomes markup. */
export function HostText({ text }: { text: string }) {
  const { message } = useWords();
  return (
    <span class="plain">
      <Hint text={message(text)} />
    </span>
  );
}
