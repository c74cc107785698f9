import { useState } from "preact/hooks";
import { API_ROOT, path } from "../api/http";
import type { BotEvent, Schemas } from "../api/types";
import { MAIN, useConversation } from "../app/conversation";
import { Icon } from "./Icon";
import "./timeline-kit.css";

type Attachment = Schemas["Attachment"];

/** What both browsers and models take. An SVG is a document, so it is only offered for download. */
export const PICTURE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export function isPicture(mime: string): boolean {
  return PICTURE_TYPES.includes(mime);
}

/** An event's text without the lines that the host added to tell the model of its attachments. */
export function ownText({ text, blobs: [first] = [] }: BotEvent): string {
  const added = first ? text.indexOf(`[blob ${first.handle} ${first.mime}`) : -1;
  const lines = text.slice(added).split("\n");
  return added >= 0 && lines.every((line) => line.startsWith("[blob ")) ? text.slice(0, added).trimEnd() : text;
}

export function Attachments({ bot, blobs }: { bot: string; blobs?: Attachment[] }) {
  if (!blobs?.length) return null;
  return (
    <div class="attachments">
      {blobs.map((blob, index) => (
        <File key={index} bot={bot} blob={blob} />
      ))}
    </div>
  );
}

function File({ bot, blob: { handle, mime, name, fallbackText } }: { bot: string; blob: Attachment }) {
  const [broken, setBroken] = useState(false);
  const conversation = useConversation();
  // A file of Memory has the same handle in each conversation.
  const whose = conversation === MAIN ? "" : path`?conversation=${conversation}`;
  const url = API_ROOT + path`/bots/${bot}/attachments/${handle}` + whose;
  const title = name || fallbackText || mime;
  return isPicture(mime) && !broken ? (
    <a href={url} target="_blank" rel="noopener" title={title}>
      <img src={url} alt={title} loading="lazy" onError={() => setBroken(true)} />
    </a>
  ) : (
    <a class="file" href={url} download={name ?? ""} title={mime}>
      <Icon name="download" />
      <span class="clip">{title}</span>
    </a>
  );
}
