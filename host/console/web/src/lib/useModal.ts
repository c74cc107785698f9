import { useLayoutEffect, useRef } from "preact/hooks";

/** The ref for a `<dialog>` that is open, as a modal, while it is rendered. */
export function useModal() {
  const ref = useRef<HTMLDialogElement>(null);

  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    // Closing before removal is what returns focus to the opener.
    return () => dialog?.close();
  }, []);

  return ref;
}
