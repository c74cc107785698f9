import { structuredPatch } from "diff";
import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { useFormText } from "./strings";
import "./forms.css";

const LIMITS = { maxEditLength: 4000, timeout: 1000 };

export function Differences({ before, after }: { before: string; after: string }) {
  const m = useFormText();
  const patch = useMemo(() => {
    // Otherwise a line would count as changed when another is added after it.
    const ended = (text: string) => text.replace(/[^\n]$/, "$&\n");
    return structuredPatch("", "", ended(before), ended(after), "", "", { context: 3, ...LIMITS });
  }, [before, after]);
  if (!patch) return <p class="muted">{m.tooDifferent}</p>;
  if (patch.hunks.length === 0) return <p class="muted">{m.same}</p>;
  return (
    <div class="differences mono" tabIndex={0} role="group" aria-label={m.differences}>
      {patch.hunks.map(({ newStart, lines }) => (
        <Fragment key={newStart}>
          <div class="place">{m.line(newStart)}</div>
          {lines.map((line, index) => {
            const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "div";
            return (
              <Line key={index} data-sign={line[0]}>
                {line.slice(1)}
              </Line>
            );
          })}
        </Fragment>
      ))}
    </div>
  );
}
