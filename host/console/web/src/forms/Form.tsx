import type { ComponentChildren } from "preact";

export function Form({
  onSubmit,
  ...rest
}: {
  onSubmit: () => void;
  onInput?: () => void;
  class?: string;
  "aria-label"?: string;
  children: ComponentChildren;
}) {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}
