import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

export function Section({ title, level = 2, children }: { title: string; level?: 2 | 3; children: ComponentChildren }) {
  const id = useId();
  const Heading = level === 2 ? "h2" : "h3";
  return (
    <section class="stack tight" aria-labelledby={id}>
      <Heading id={id} class={level === 2 ? undefined : "caption"}>
        {title}
      </Heading>
      {children}
    </section>
  );
}
