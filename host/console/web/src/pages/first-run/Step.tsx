import type { ComponentChildren } from "preact";

/** A step with nothing in it has not been reached. */
export function Step({ place, title, children }: { place: number; title: string; children?: ComponentChildren }) {
  return (
    <section class={children ? "card stack step" : "card step later"} aria-label={title}>
      <h2 class="row">
        <span class="place">{place}</span> {title}
      </h2>
      {children}
    </section>
  );
}
