import { useCallback, useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { href, navigate } from "../../app/route";
import { Editor } from "../../forms/Editor";
import { useEdit } from "../../forms/useEdit";
import { bytes } from "../../lib/format";
import { useResource } from "../../lib/useResource";
import { Markdown } from "../../markdown/Markdown";
import { Confirm } from "../../ui/Confirm";
import { Icon } from "../../ui/Icon";
import { Empty, Pending } from "../../ui/states";
import { Time } from "../../ui/Time";
import { FileLamps, ProtectedWarning } from "../persona/ProtectedFile";
import { draftKey, EDITABLE_BYTES, memoryApi, NO_FILE, type Content } from "./api";
import { Forget } from "./Forget";
import { useMemoryText } from "./strings";

interface Props {
  bot: string;
  path: string;
  listed?: Schemas["MemoryFile"];
}

export function FileView({ bot, path, listed }: Props) {
  const m = useMemoryText();
  const content = useResource(
    useCallback((signal: AbortSignal) => memoryApi(bot).read(path, signal), [bot, path]),
    { live: (listed?.size ?? 0) <= EDITABLE_BYTES },
  );
  return (
    <section class="stack tight" aria-label={path}>
      <a class="back row" href={href(bot, "memory")}>
        <Icon name="back" /> {m.allFiles}
      </a>
      <Pending resource={content} />
      {content.data && <Loaded bot={bot} path={path} listed={listed} content={content.data} />}
    </section>
  );
}

function Loaded({ bot, path, listed, content }: Props & { content: Content }) {
  const m = useMemoryText();
  const routes = memoryApi(bot);
  const [reading, setReading] = useState(false);
  // The revision when the operator was asked, so that what the bot writes meanwhile is not deleted unseen.
  const [deleting, setDeleting] = useState<string>();
  const edit = useEdit(
    draftKey(bot, path),
    { text: content.text ?? "", revision: content.revision },
    async (change) => ({
      text: change.text,
      revision: (await routes.write(path, new Blob([change.text]), change.revision)).revision,
    }),
  );
  const exists = edit.stored.revision !== NO_FILE;
  const editable = edit.dirty || (exists && content.text !== undefined);

  async function remove(revision: string) {
    await routes.remove(path, revision);
    edit.discard();
    navigate(href(bot, "memory"));
  }

  return (
    <>
      <div class="card-head">
        <div class="grow">
          <h2>{path}</h2>
          {listed && (
            <small>
              {bytes(listed.size)} · <Time ms={listed.modified} />
            </small>
          )}
        </div>
        <div class="toolbar">
          {editable && /\.(md|markdown)$/i.test(path) && (
            <button onClick={() => setReading(!reading)}>{reading ? m.edit : m.read}</button>
          )}
          <a class="button" href={href(bot, "memory", ["history"], { path })}>
            {m.fileHistory}
          </a>
          {exists && (
            <>
              <a class="button" href={routes.address(path)} download={path.split("/").at(-1)}>
                {m.download}
              </a>
              <button class="danger" onClick={() => setDeleting(edit.stored.revision)}>
                {m.delete}
              </button>
              <Forget bot={bot} path={path} />
            </>
          )}
        </div>
      </div>
      <FileLamps bot={bot} path={path} />
      {content.isImage && <img src={`${routes.address(path)}#${content.revision}`} alt={path} />}
      {editable && reading && (
        <div class="card">
          <Markdown text={edit.text} />
        </div>
      )}
      {editable && !reading && <Editor label={m.content} edit={edit} />}
      {!editable && !exists && <Empty title={m.gone} hint={m.goneHint} />}
      {!editable && exists && !content.isImage && (
        <Empty title={content.isLarge ? m.notEditable(bytes(EDITABLE_BYTES)) : m.notText} />
      )}
      {deleting && (
        <Confirm
          title={m.deleteTitle(path)}
          confirm={m.delete}
          onConfirm={() => remove(deleting)}
          onClose={() => setDeleting(undefined)}
        >
          <p>{m.deleteHint}</p>
          <ProtectedWarning bot={bot} path={path} />
        </Confirm>
      )}
    </>
  );
}
