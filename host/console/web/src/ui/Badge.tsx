import type { ComponentChildren } from "preact";

export type Tone = "neutral" | "info" | "good" | "warn" | "bad";

interface Props {
  tone?: Tone;
  children: ComponentChildren;
}

export function Badge({ tone = "neutral", children }: Props) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A coloured dot with its meaning in words, since colour alone does not reach everyone. */
export function Light({ tone = "neutral", children }: Props) {
  return <span class={`light ${tone}`}>{children}</span>;
}
