import { bytes } from "../lib/format";
import { useFormText } from "./strings";

/** Undefined unless the bytes are UTF-8 text. A byte order mark is kept. */
export function decodeText(content: ArrayBuffer): string | undefined {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(content);
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

export function checkSize(file: File, limit: number): void {
  if (file.size > limit) throw new Error(useFormText.now().tooLarge(file.name, bytes(limit)));
}

export async function readText(file: File, limit: number): Promise<string> {
  checkSize(file, limit);
  const text = decodeText(await file.arrayBuffer());
  if (text === undefined) throw new Error(useFormText.now().notText(file.name));
  return text.replace(/^\uFEFF/, "");
}

/** The handlers of an element that takes dropped files. */
export function takesFiles(onFiles: (files: File[]) => void) {
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  return {
    onDragOver(event: DragEvent) {
      if (hasFiles(event)) event.preventDefault();
    },
    onDrop(event: DragEvent) {
      if (!hasFiles(event)) return;
      event.preventDefault();
      event.stopPropagation();
      onFiles([...(event.dataTransfer?.files ?? [])]);
    },
  };
}
