/** Plain text in which a pair of `backticks` on one line marks code. */
export function Hint({ text }: { text: string }) {
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}
