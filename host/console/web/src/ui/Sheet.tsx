import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { useMessages } from "../i18n";
import { useModal } from "../lib/useModal";
import { Icon } from "./Icon";
import "./timeline-kit.css";

/** A modal panel to read, at the side of the page. It is open while it is rendered. */
export function Sheet({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}) {
  const m = useMessages().common;
  const titleId = useId();
  const ref = useModal();

  return (
    <dialog ref={ref} class="sheet" aria-labelledby={titleId} onCancel={onClose}>
      <div class="sheet-head">
        <h2 id={titleId} class="clip grow" tabIndex={-1} autofocus>
          {title}
        </h2>
        <button class="quiet" aria-label={m.close} onClick={onClose}>
          <Icon name="close" />
        </button>
      </div>
      <div class="dialog-body stack" tabIndex={0}>
        {children}
      </div>
    </dialog>
  );
}
