import type { ComponentChildren } from "preact";

export function PageHeader({
  title,
  detail,
  children,
}: {
  title: string;
  detail?: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="page-header">
      <div class="page-title">
        <h1>{title}</h1>
        <span class="muted clip">{detail}</span>
      </div>
      {children}
    </div>
  );
}
