// The host names a setting by its path in backticks, as a file or a command has it. A form knows it by its label.

import { useWords } from "../i18n/words";
import { useAction, type Action } from "../lib/useAction";
import type { Shape } from "./shape";
import { inWords } from "./words";

/** Gives the label of a path such as `feeds/0/url`, if the form has that field. */
export function useLabels(shape: Shape): (path: string) => string | undefined {
  const words = useWords();
  return (path) => {
    let [at, label] = [shape, ""];
    for (const step of path.split("/")) {
      const member = at.kind === "object" ? at.members.find(({ name }) => name === step) : undefined;
      if (member) {
        label = [label, words.label(member.shape.title ?? inWords(step))].filter(Boolean).join(" › ");
        at = member.shape;
      } else if (at.kind === "list" && /^\d+$/.test(step)) {
        [at, label] = [at.item, `${label} ${Number(step) + 1}`];
      } else {
        return at.kind === "json" && label ? label : undefined;
      }
    }
    return label;
  };
}

/** Puts a message into the reader's language, with labels for the paths that it names. */
export function useLabelled(shape: Shape): (message?: string | null) => string | undefined {
  const words = useWords();
  const labelOf = useLabels(shape);
  const labelled = (code: string, path: string) => {
    const label = labelOf(path);
    return label ? `“${label}”` : code;
  };
  return (message) => (message ? words.message(message).replace(/`([^`\n]+)`/g, labelled) : undefined);
}

/** For the save of a form of this shape. */
export function useFormAction(shape: Shape): Action {
  const action = useAction();
  return { ...action, error: useLabelled(shape)(action.error) };
}
