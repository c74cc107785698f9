// Images on their way into a chat line.

import { LIMITS } from "../../api/limits";
import { isPicture } from "../../ui/Attachments";

export const MOST_IMAGES = LIMITS.attachments;
/** In base64 this still fits the body of a request. */
export const MOST_BYTES = LIMITS.attachmentBytes;

export type Refusal = "type" | "count" | "size";

/** Why this file cannot join the others, if it cannot. */
export function refusal(file: File, others: File[]): Refusal | undefined {
  if (!isPicture(file.type)) return "type";
  if (others.length >= MOST_IMAGES) return "count";
  return others.reduce((bytes, { size }) => bytes + size, file.size) > MOST_BYTES ? "size" : undefined;
}

export function encode(file: File): Promise<{ mime: string; name: string; data: string }> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => {
      const url = reader.result as string;
      resolve({ mime: file.type, name: file.name, data: url.slice(url.indexOf(",") + 1) });
    };
    reader.onerror = () => reject(new Error(`${file.name}: ${reader.error?.message ?? ""}`));
    reader.readAsDataURL(file);
  });
}
