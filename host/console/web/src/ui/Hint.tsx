import { createContext } from "preact";
import { useContext } from "preact/hooks";

/** By key in a settings file, the label of the field that sets it here. */
export const FieldLabels = createContext<ReadonlyMap<string, string>>(new Map());

/** Plain text in which a pair of `backticks` on one line marks code, or names a field by its key. */
export function Hint({ text }: { text: string }) {
  const labels = useContext(FieldLabels);
  const marked = (part: string, index: number) =>
    labels.has(part) ? `“${labels.get(part) ?? ""}”` : <code key={index}>{part}</code>;
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? marked(part, index) : part))}</>;
}
